"""Functions of one variable, activations, and their gradients."""

from collections.abc import Iterator

import numpy as np
from cases import BF16, INF, NAN, Case, bad, data, f32, limits

MAGNITUDES = [1e-8, 1e-3, 0.3, 0.5, 0.9, 0.999, 1, 1.001, 1.5, 2.5, 7.25, 20, 80, 104, 1e4, 1e30, INF]
WIDE = np.array([NAN, 0, *MAGNITUDES, *(-x for x in MAGNITUDES)])

FUNCTIONS = """Abs Neg Sign Floor Ceil Round Square Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sinh Cosh Tanh Asinh
    Acosh Atanh Sigmoid Sin Cos Tan Asin Acos Atan Erf Erfc IsNan IsInf IsFinite Relu Relu6 Softplus Softsign
    LeakyRelu""".split()
GRADIENTS = """SqrtGrad RsqrtGrad ReciprocalGrad InvGrad TanhGrad SigmoidGrad ReluGrad Relu6Grad EluGrad SeluGrad
    SoftplusGrad SoftsignGrad LeakyReluGrad""".split()


def cases() -> Iterator[Case]:
    for dtype in (np.float32, np.float64):
        x = WIDE.astype(dtype)
        for op in (*FUNCTIONS, "Rint"):
            # TensorFlow's vectorised double-precision Erf makes NaN of an infinity; its scalar one does not.
            yield Case(op, x[~np.isinf(x)] if (op, dtype) == ("Erf", np.float64) else x, ulps=8)
        # TensorFlow's own results cancel near the zeros of these.
        for op in ("Elu", "Selu", "Lgamma", "Erfinv"):
            yield Case(op, x[np.abs(x) != dtype(0.999)], ulps=32, scale=1)
        yield Case(
            "Digamma",
            np.array([NAN, INF, 0, -1, -2.5, -0.25, 1e-3, 0.3, 1, 1.5, 7, 1e4, 1e30], dtype),
            ulps=16,
            scale=1,
        )
        yield Case("Ndtri", np.array([NAN, 0, 1e-30, 1e-8, 0.01, 0.25, 0.5, 0.6, 0.875, 0.9999, 1], dtype), ulps=16)
    for op in (*FUNCTIONS, "Elu", "Selu", "Lgamma"):
        yield Case(op, data(11, dtype=np.float16), ulps=2, scale=1)
    for op in ("Exp", "Tanh", "Sigmoid", "Rsqrt", "Relu", "Erf"):
        yield Case(op, data(11, dtype=BF16), ulps=2, scale=1)
    for op in ("Relu", "Relu6"):
        yield Case(op, limits(np.int32))
        yield Case(op, limits(np.uint8))
    yield Case("Tanh", data(0, 3))
    yield Case("LeakyRelu", data(9), alpha=1.5)
    yield Case("LeakyReluGrad", data(9), data(9), alpha=-0.5)

    special = f32([NAN, INF, -INF, 0, 0.75, -0.5, 6, 7])
    for op in GRADIENTS:
        yield Case(op, np.repeat(special, 8), np.tile(special, 8), ulps=8)
        yield Case(op, data(2, 5, dtype=np.float64), data(2, 5, dtype=np.float64), ulps=8)
    yield bad("ReluGrad", data(3), data(1))
    yield bad("TanhGrad", data(3), data(2))
    yield Case("_UnaryOpsComposition", data(13), op_names=["Abs", "Sqrt", "Neg", "Tanh", "Square"], ulps=16)
