"""Arithmetic, comparisons, conversions and bit operations."""

from collections.abc import Iterator

import numpy as np
from cases import BF16, FLOATS, INF, INTEGERS, NAN, SIGNED, Case, bad, data, f32, i32, limits, strings

SPECIAL = f32([NAN, INF, -INF, 0, -0.0, 1, -1, 2.5, -7, 0.5])
FLOAT_OPS = """AddV2 Add Sub Mul Div RealDiv DivNoNan MulNoNan Xdivy Xlogy Xlog1py Maximum Minimum SquaredDifference
    FloorDiv FloorMod TruncateDiv Pow Atan2 Equal NotEqual Less LessEqual Greater GreaterEqual""".split()
DIVISIONS = ("Div", "FloorDiv", "FloorMod", "TruncateDiv")


def binary_cases() -> Iterator[Case]:
    for op in [*FLOAT_OPS, "Mod", "TruncateMod"]:
        yield Case(op, SPECIAL[:, None], SPECIAL)
    for op in FLOAT_OPS:
        for dtype in (np.float64, np.float16):
            yield Case(op, data(19, dtype=dtype), data(19, dtype=dtype))
    for op in ("AddV2", "Mul", "RealDiv", "Maximum", "Less"):
        yield Case(op, data(19, dtype=BF16), data(19, dtype=BF16))
    for a, b in [((), ()), ((), (3,)), ((3, 1, 5), (2, 1)), ((0, 3), (1, 3)), ((1,), (1, 1)), ((2, 3, 37), (37,))]:
        yield Case("Sub", data(*a), data(*b))
    yield bad("Mul", data(3), data(2))
    yield bad("Less", data(2, 3), data(0, 3))
    yield bad("Equal", data(3), data(2))
    for op in ("Equal", "NotEqual"):
        yield Case(op, data(3), data(2), incompatible_shape_error=False)
        yield Case(op, data(5, 1, dtype=object), data(7, dtype=object))
        yield Case(op, data(9, dtype=bool), data(9, dtype=bool))
    yield Case("Add", strings([["a"], ["bc"]]), strings(["", "x", "yz"]))
    yield bad("Add", strings(["a", "b"]), strings(["", "x", "yz"]))
    yield Case("ApproximateEqual", f32([1, 1, 1, NAN, INF]), f32([1, 1.25, 1.5, NAN, INF]), tolerance=0.25)
    yield bad("ApproximateEqual", data(2), data(1))


def integer_cases() -> Iterator[Case]:
    for dtype in INTEGERS:
        x = limits(dtype)
        for op in ("AddV2", "Mul", "Maximum", "Less", "FloorDiv", "FloorMod", "RightShift"):
            yield Case(op, x[1:, None], x[x != 0])
        yield Case("PopulationCount", x)
    for dtype in (np.int32, np.uint8, np.int64):
        x = limits(dtype)
        for op in "Sub Minimum GreaterEqual Equal Div TruncateDiv BitwiseAnd BitwiseOr BitwiseXor LeftShift".split():
            yield Case(op, x[1:, None], x[x != 0])
        yield Case("Invert", x)
        yield Case("Square", x)
    for op in (*DIVISIONS, "Mod", "TruncateMod"):
        yield Case(op, i32([[-7], [7], [6], [-(2**31)]]), i32([2, -2, -3, 7]))
        yield bad(op, i32([7, 8]), i32([2, 0]))
    yield Case("FloorDiv", i32([]), i32(0))
    for dtype in SIGNED:
        yield Case("Pow", np.array([[-3], [0], [1], [-1], [2]], dtype), np.array([0, 1, 2, 5, 6, 41], dtype))
        for op in ("Abs", "Neg", "Sign"):
            yield Case(op, limits(dtype))
    yield bad("Pow", i32([2, 3]), i32([1, -1]))
    yield Case("SquaredDifference", limits(np.int32), i32(5))
    yield Case("Round", limits(np.int32))


def conversion_cases() -> Iterator[Case]:
    for to in (*FLOATS, *INTEGERS, bool):
        yield Case("Cast", f32([0, -0.0, 0.4, 1.7, 100.5, 126.9, 1.00390625]), DstT=to)
        yield Case("Cast", limits(np.int64), DstT=to)
        yield Case("Cast", data(5, dtype=to), DstT=np.float32)
    yield Case("Cast", limits(np.uint64), DstT=np.float32)
    yield Case("Cast", limits(np.uint32), DstT=np.float64)
    for to in (np.int32, np.int64, bool, np.float16, BF16):
        yield Case("Cast", f32([NAN, INF, -INF, -1.7, 3e10, -3e10, 1e30]), DstT=to)
    for to in (np.float16, BF16):
        yield Case("Cast", f32([1.0999, -1.9999, 3.1415, NAN, INF]), DstT=to, Truncate=True, ulps=0)
    yield Case("Cast", np.array([1.1, -0.7, 1 / 3]), DstT=np.float32, Truncate=True, ulps=0)
    yield Case("Bitcast", SPECIAL, type=np.int32)
    yield Case("Bitcast", data(2, 3), type=np.uint8)
    yield Case("Bitcast", data(3, 4, dtype=np.int16), type=np.int64)
    yield Case("Bitcast", data(2, dtype=np.uint8), type=np.int16)
    yield bad("Bitcast", data(3, dtype=np.uint8), type=np.int16)


def selection_cases() -> Iterator[Case]:
    for op in ("LogicalAnd", "LogicalOr"):
        yield Case(op, data(3, 1, dtype=bool), data(7, dtype=bool))
    yield Case("LogicalNot", data(7, dtype=bool))
    for condition in [(), (3,), (3, 5)]:
        yield Case("Select", data(*condition, dtype=bool), data(3, 5), data(3, 5))
    yield bad("Select", data(5, dtype=bool), data(3, 5), data(3, 5))
    yield bad("Select", data(3, dtype=bool), data(3), data(1))
    for dtype in (np.float32, np.int64, bool, object, np.complex64):
        yield Case("SelectV2", data(3, 1, dtype=bool), data(5, dtype=dtype), data(2, 1, 1, dtype=dtype))
    yield bad("SelectV2", data(3, dtype=bool), data(2), data(2))
    for x in (f32(0), f32(NAN), i32(3), data(0), f32([0]), strings(""), strings("a"), np.array(True)):
        yield Case("ToBool", x)
    yield Case("ClipByValue", SPECIAL[1:], f32(-1), f32(2))
    yield Case("ClipByValue", data(7, dtype=np.int32), data(7, dtype=np.int32), i32(17))
    yield Case("ClipByValue", data(7), f32(1), f32(-1))
    yield bad("ClipByValue", data(2, 3), data(3), data(3))
    for dtype in (np.float32, np.float16, np.int8):
        yield Case("AddN", [data(2, 3, dtype=dtype) for _ in range(3)])
    yield Case("AddN", [data(2)])
    yield bad("AddN", [data(2), data(1)])


def cases() -> Iterator[Case]:
    yield from binary_cases()
    yield from integer_cases()
    yield from conversion_cases()
    yield from selection_cases()
