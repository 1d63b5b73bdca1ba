"""Complex numbers."""

from collections.abc import Iterator

import numpy as np
from cases import INF, Case, Variable, bad, data, i32

UNARY = """Neg Square Sqrt Rsqrt Reciprocal Inv Sign Exp Expm1 Log Log1p Sigmoid Sinh Cosh Tanh Sin Cos Tan Asin Acos
    Atan Asinh Acosh Atanh Conj""".split()
BINARY = """AddV2 Sub Mul Div RealDiv Pow SquaredDifference DivNoNan MulNoNan Xdivy Xlogy Xlog1py Equal NotEqual
    ReciprocalGrad InvGrad SqrtGrad RsqrtGrad TanhGrad SigmoidGrad""".split()


def z(*shape: int) -> np.ndarray:
    """Off the axes, where the branch cuts are."""
    return np.asarray(data(*shape, dtype=np.complex64) + (1 + 1j) / 16, np.complex64)


def cases() -> Iterator[Case]:
    for op in UNARY:
        yield Case(op, z(9), ulps=16, scale=2)
    for op in BINARY:
        yield Case(op, z(7), z(7), ulps=32, scale=8)
    axes = np.array([0, 4, -4, 4j, -4j, 3e30 + 4e30j, 3e-30 - 4e-30j])
    for dtype, part in ((np.complex64, np.float32), (np.complex128, np.float64)):
        for op in ("Real", "Imag", "ComplexAbs", "Angle"):
            yield Case(op, axes.astype(dtype), Tout=part)
        yield Case("Complex", data(3, 1, dtype=part), data(2, dtype=part), Tout=dtype)
        yield Case("Sqrt", axes[:5].astype(dtype))
        yield Case("Sign", axes[:5].astype(dtype))
        yield Case("DivNoNan", z(5).astype(dtype), axes[:5].astype(dtype))
        yield Case("Cast", data(3), DstT=dtype)
        yield Case("Cast", z(3), DstT=dtype)
        yield Case("Cast", z(3), DstT=part)
    yield Case("Mul", z(3, 1), z(2))
    yield Case("MatMul", z(2, 3), z(4, 3), transpose_b=True)
    yield Case("BatchMatMulV2", z(2, 3, 2), z(4, 3), adj_x=True, adj_y=True)
    yield Case("Einsum", [z(2, 3), z(3)], equation="ij,j->i")
    yield Case("Einsum", [z(2, 3)], equation="ij->j")
    for op in ("Sum", "Mean", "EuclideanNorm", "Cumsum"):
        yield Case(op, z(3, 4), i32(1))
    for op in ("Prod", "Cumprod"):
        yield Case(op, z(2, 3), i32(1), ulps=16, scale=8)
    for op in ("Transpose", "ConjugateTranspose"):
        yield Case(op, z(2, 3), i32([1, 0]))
    for op in ("OnesLike", "ZerosLike", "Shape", "Identity"):
        yield Case(op, z(2, 3))
    yield Case("ConcatV2", [z(2, 1), z(2, 2)], i32(-1))
    yield Case("GatherV2", z(3, 2), i32([2, 0]), i32(0))
    yield Case("Pad", z(2), i32([[1, 2]]))
    yield Case("AssignAddVariableOp", Variable(z(3)), z(3))
    yield Case("ReadVariableOp", Variable(z(3)), dtype=np.complex64)
    yield Case("ClipByValue", z(9), np.array(-1 - 0.5j, np.complex64), np.array(0.5 + 1j, np.complex64))
    yield Case("ClipByValue", z(3), np.full(3, -1 - 0.5j, np.complex64), np.full(3, 0.5 + 1j, np.complex64))
    for view in (np.uint8, np.float32, np.int64, np.complex64):
        yield Case("Bitcast", z(3), type=view)
    yield Case("Bitcast", z(3).astype(np.complex128), type=np.int64)
    for source in (data(3, dtype=np.float64), data(3, 2), data(2, 4, dtype=np.float16)):
        yield Case("Bitcast", source, type=np.complex64)
    yield Case("Bitcast", z(3, 2), type=np.complex128)
    yield bad("Bitcast", data(2, 3), type=np.complex64)
    for op in ("ResourceScatterMul", "ResourceScatterDiv"):
        yield Case(op, Variable(z(4, 2)), i32([3, 0, 3]), z(3, 2), ulps=16, scale=8)
        yield Case(op, Variable(np.array([INF, 1j])), i32([1]), np.array(2j), scale=2)
        yield bad(op, Variable(z(4)), i32([4]), z(1))
    yield Case("UnsortedSegmentProd", z(4, 2), i32([2, 0, 2, -1]), i32(3), ulps=16, scale=8)
