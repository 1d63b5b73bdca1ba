"""Ops on shapes, ops that fill tensors, and ops that compute nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import INF, NAN, Case, bad, data, f32, i32, i64, strings


def identity_cases() -> Iterator[Case]:
    for x in (data(2, 3), data(dtype=np.int64), data(0, 2, dtype=bool), data(3, dtype=object)):
        yield Case("Const", value=x, dtype=x.dtype, like=lambda x=x: tf.constant(x))
        yield Case("Identity", x)
    for op in ("Snapshot", "StopGradient", "PreventGradient", "DeepCopy", "GuaranteeConst"):
        yield Case(op, data(3))
    yield Case("NoOp")
    yield Case("IdentityN", [data(2), data(3, dtype=np.int8)])
    yield Case("PlaceholderWithDefault", data(2), shape=[None])
    yield Case("EnsureShape", data(2, 3), shape=[None, 3])
    yield bad("EnsureShape", data(2, 3), shape=[None, 2])
    yield Case("FakeParam", dtype=np.float32, shape=[2], specified=[])
    yield Case("Assert", np.array(True), [data(2)])
    yield Case("Assert", np.array(True), [strings("text"), data(2)])
    yield bad("Assert", np.array(False), [data(5), i32(1)])
    yield bad("Assert", np.array(False), [strings("text")])
    yield bad("Assert", np.array([True]), [data(1)])
    for op in ("CheckNumerics", "CheckNumericsV2"):
        yield Case(op, data(3, 7), message="{m}")
        yield bad(op, f32([1, NAN]), message="m")
        yield bad(op, np.array([-INF, 1], np.float16), message="m")


def shape_cases() -> Iterator[Case]:
    for op in ("Shape", "Size", "Rank", "ZerosLike"):
        for x in (data(), data(2, 0, 3), data(2, 3, dtype=object)):
            yield Case(op, x)
    yield Case("Shape", data(2, 3), out_type=np.int64)
    yield Case("ShapeN", [data(2, 3), data(), data(4)])
    yield Case("OnesLike", data(2, 3))
    yield Case("OnesLike", data(2, dtype=bool))
    shape: Any
    for shape in ([3, 2], [-1], [1, -1, 2], 6):
        yield Case("Reshape", data(2, 3), i32(shape))
    yield Case("Reshape", data(1), i64([]))
    yield Case("Reshape", data(2, 3, dtype=object), i64([3, -1]))
    for shape in ([-1, 0], [-1, 3], [5, 0], [0, -1, 4]):
        yield Case("Reshape", data(0, 6), i32(shape))
    for shape in ([4, -1], [-1, -1], [-2, 3], [5], [0, -1], [[2, 3]]):
        yield bad("Reshape", data(2, 3), i32(shape))
    for axis in (0, 2, -1, -3, [1]):
        yield Case("ExpandDims", data(2, 3), i32(axis))
    yield bad("ExpandDims", data(2, 3), i32(3))
    for axes in ([], [0], [-1, 0], [0, 0]):
        yield Case("Squeeze", data(1, 3, 1, 1), squeeze_dims=axes)
    yield bad("Squeeze", data(1, 3), squeeze_dims=[1])
    yield bad("Squeeze", data(1, 3), squeeze_dims=[2])
    for op in ("BroadcastArgs", "BroadcastGradientArgs"):
        for a, b in [
            ([2, 1, 3], [4, 1]),
            ([1, 3], [1, 3]),
            ([], [2, 1]),
            ([1, 1, 3], [1, 3]),
            ([0, 3], [1]),
            ([1], []),
        ]:
            yield Case(op, i32(a), i32(b))
        yield bad(op, i32([2]), i32([3]))
    yield Case("ConcatOffset", i32(-1), [i32([2, 3]), i32([2, 0]), i32([2, 4]), i32([2, 1])])
    yield bad("ConcatOffset", i32(0), [i32([2, 3]), i32([2, 4])])
    yield Case("DataFormatDimMap", i32([0, 1, 2, 3, -1, -4]))
    yield Case("DataFormatDimMap", i64([[4, -2]]), src_format="NDHWC", dst_format="NCDHW")
    yield bad("DataFormatDimMap", i32(0), src_format="NHWC", dst_format="NHWW")
    for shape in ((4,), (4, 2), (2,)):
        yield Case("DataFormatVecPermute", data(*shape, dtype=np.int32), src_format="NHWC", dst_format="WCNH")
    yield bad("DataFormatVecPermute", i32([1, 2, 3]))


def generator_cases() -> Iterator[Case]:
    for value in (f32(1.5), strings("a"), np.array(True)):
        yield Case("Fill", i32([2, 3]), value)
    yield Case("Fill", i64([]), i64(7))
    yield Case("Fill", i32([0, 3]), f32(1))
    yield bad("Fill", i32([-1]), f32(1))
    yield bad("Fill", i32([2]), data(2))
    yield Case("Empty", i32([2, 3]), dtype=np.float32, init=True)
    for bounds in [(0, 5, 1), (7, -3, -4), (2, 2, 1), (-(2**31), 2**31 - 1, 2**30)]:
        yield Case("Range", *map(i32, bounds))
    yield Case("Range", i64(2**60), i64(2**60 + 5), i64(2))
    for steps in [(0, 1, 0.1), (0.1, 0.4, 0.1), (3, -1, -0.75), (0, 30, 0.3)]:
        yield Case("Range", *map(f32, steps), scale=1)
    for bounds in [(0, 5, 0), (5, 0, 1), (0, 5, -1)]:
        yield bad("Range", *map(i32, bounds))
    for count in (1, 2, 7):
        yield Case("LinSpace", f32(-1), f32(2.3), i32(count), scale=1)
    yield bad("LinSpace", f32(0), f32(1), i32(0))
    for axis in (-1, 0, 1):
        yield Case("OneHot", i64([[0, 2, -1], [3, 1, 2**32]]), i32(3), f32(5), f32(-1), axis=axis)
    yield Case("OneHot", np.array(1, np.uint8), i32(3), strings("on"), strings("off"))
    yield Case("OneHot", i32([1]), i32(0), i32(1), i32(0))
    yield bad("OneHot", i32([1]), i32(-1), f32(1), f32(0))
    yield bad("OneHot", i32([1]), i32(2), f32(1), f32(0), axis=2)


def cases() -> Iterator[Case]:
    yield from identity_cases()
    yield from shape_cases()
    yield from generator_cases()
