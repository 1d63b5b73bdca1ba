"""Reductions, scans and searches."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from cases import BF16, INF, NAN, Case, bad, data, f32, i32, i64, limits

SPECIAL = f32([[1, NAN, 3, 2], [NAN, 1, 3, 2], [INF, -INF, 0, 1], [-INF] * 4, [INF] * 4, [NAN] * 4])


def reduction_cases() -> Iterator[Case]:
    for op in ("Sum", "Prod", "Max", "Min", "Mean", "EuclideanNorm"):
        for axes in (-1, [0], [2, 0], []):
            yield Case(op, data(2, 3, 5), i32(axes))
        yield Case(op, data(3, 11), i64([0, 1]), keep_dims=True, ulps=16)
        yield Case(op, SPECIAL, i32(1))
        yield Case(op, data(0, 3), i32(0))
        yield Case(op, data(0, 3), i32(1))
        yield Case(op, data(), i32([]))
        for dtype in (np.float64, np.float16, BF16, np.int32, np.uint8):
            yield Case(op, data(2, 3, dtype=dtype), i32(1))
        yield Case(op, data(0, 2, dtype=np.int32), i32(0))
    for op in ("Sum", "Mean", "Max"):
        yield Case(op, limits(np.int8)[1:3], i32(0))
        yield Case(op, limits(np.int32)[1:], i32(0))
        yield Case(op, data(3, 70), i32(1))
    for op in ("All", "Any"):
        for axes in (0, 1, [0, 1]):
            yield Case(op, data(3, 2, dtype=bool), i32(axes))
        yield Case(op, data(0, dtype=bool), i32(0))
    for axes in (2, -3, [1, -1]):
        yield bad("Sum", data(2, 3), i32(axes))
    yield bad("Sum", data(), i32(0))
    for x in (data(3, 7), data(0), data(5, dtype=np.float16)):
        yield Case("L2Loss", x)
    for op in ("ArgMax", "ArgMin"):
        for axis in (0, -1):
            yield Case(op, data(3, 37), i32(axis))
        for x in (SPECIAL, limits(np.int64)[None], limits(np.uint8)[None], data(3, 4, dtype=bool), data(0, 2)):
            yield Case(op, x, i64(1), output_type=np.int32)
        yield Case(op, data(9, dtype=np.float16), i32(0))
        yield bad(op, data(2, 0), i32(1))
        yield bad(op, data(2), i32(1))


def scan_cases() -> Iterator[Case]:
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        for exclusive in (False, True):
            yield Case(op, data(3, 5), i32(-1), exclusive=exclusive, scale=1)
            yield Case(op, data(5, 3), i64(0), exclusive=exclusive, reverse=True, scale=1)
        yield Case(op, SPECIAL[2:4], i32(1))
        yield Case(op, data(0, 2), i32(0))
        yield bad(op, data(2), i32(1))
    yield Case("Cumsum", limits(np.int32), i32(0))
    yield Case("CumulativeLogsumexp", f32([-200, 0, 200, -INF, 200]), i32(0))


def search_cases() -> Iterator[Case]:
    for k in (0, 1, 3, 11, 13):
        yield Case("TopKV2", data(2, 13), i32(k))
    for k in (2, 9):
        yield Case("TopKV2", np.tile(limits(np.int32), 2), i64(k), index_type=np.int64)
    yield Case("TopKV2", SPECIAL[2:5], i32(3))
    # Frit's side of two differences, of which tests/tensorflow/differences_test.py shows TensorFlow's.
    yield Case("TopKV2", SPECIAL[:2], i32(3), like=lambda x, k: tf.math.top_k(tf.where(x == x, x, -INF), k))
    ones = np.ones((2500, 2), np.float16)
    yield Case("Sum", ones, i32(0), like=lambda x, axis: tf.cast(tf.reduce_sum(tf.cast(x, "float32"), axis), x.dtype))
    yield Case("TopK", data(2, 2, 5, dtype=np.float16), k=2, like=lambda x: tf.math.top_k(x, 2))
    yield bad("TopKV2", data(3), i32(4))
    yield bad("TopKV2", data(3), i32(-1))
    yield Case("InTopKV2", data(7, 5), i32([0, 1, 2, 3, 4, 5, -1]), i32(2))
    yield Case("InTopKV2", SPECIAL, i64([2] * 6), i64(3))
    yield Case("InTopK", f32([[1, 1, 1], [1, 2, 3]]), i32([2, 1]), k=1)
    yield bad("InTopKV2", data(2, 3), i32([0]), i32(1))
    for op in ("LowerBound", "UpperBound"):
        for length in (1, 8, 13):
            yield Case(op, np.sort(data(2, length, dtype=np.int32)), data(2, 9, dtype=np.int32))
        yield Case(op, f32([[-INF, 0, 0, 2]]), f32([[NAN, INF, -INF, 0]]), out_type=np.int64)
        yield bad(op, data(2, 3), data(1, 3))
    for x in (f32([[NAN, INF, -INF], [0, 0.5, 1]]), data(9, dtype=np.int64), data(9, dtype=np.float64)):
        yield Case("Bucketize", x, boundaries=[-1.0, 0.0, 0.0, 1.0, 7.5])
    yield Case("Bucketize", data(2), boundaries=[])
    yield bad("Bucketize", data(2), boundaries=[1.0, 0.0])


def cases() -> Iterator[Case]:
    yield from reduction_cases()
    yield from scan_cases()
    yield from search_cases()
