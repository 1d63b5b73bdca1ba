"""Random numbers, whose streams must be TensorFlow's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import FLOATS, INF, NAN, Case, Variable, bad, f32, i32, i64

PHILOX = 1
SEED = i32([3, -4])
KEY = np.array([0x123456789ABCDEF0], np.uint64)
# The low half is about to carry.
COUNTER = np.array([2**64 - 2, 5], np.uint64)


def state() -> Variable:
    return Variable(i64([-2, 5, 77]))


def all_versions(hidden: str, stateful: str, stateless: str, *bounds: np.ndarray, **attrs: Any) -> Iterator[Case]:
    shape = i32([3, 7])
    if hidden:
        yield Case(hidden, shape, *bounds, seed=5, seed2=6, steps=2, **attrs)
    yield Case(stateful, state(), i64(PHILOX), shape, *bounds, steps=2, **attrs)
    yield Case(stateless, shape, SEED, *bounds, **attrs)
    yield Case(stateless + "V2", shape, KEY, COUNTER, i32(PHILOX), *bounds, **attrs)


def cases() -> Iterator[Case]:
    for dtype in FLOATS:
        yield from all_versions("RandomUniform", "StatefulUniform", "StatelessRandomUniform", dtype=dtype, ulps=0)
    for dtype in FLOATS[:3]:
        yield from all_versions(
            "RandomStandardNormal", "StatefulStandardNormalV2", "StatelessRandomNormal", dtype=dtype
        )
    for dtype in FLOATS[:2]:
        yield from all_versions("TruncatedNormal", "StatefulTruncatedNormal", "StatelessTruncatedNormal", dtype=dtype)
    yield Case("StatelessTruncatedNormal", i64([301]), i64([2**40, 1]))
    for whole in (np.int32, np.int64):
        bounds = np.array([-7, np.iinfo(whole).max], whole)
        yield from all_versions(
            "RandomUniformInt", "StatefulUniformInt", "StatelessRandomUniformInt", *map(np.array, bounds)
        )
    for bits in (np.uint32, np.int64):
        yield from all_versions("", "StatefulUniformFullInt", "StatelessRandomUniformFullInt", dtype=bits)
    for shape in ([], [0, 2]):
        yield Case("RandomUniform", i32(shape), dtype=np.float32, seed=1)
    yield bad("RandomUniform", i32([-1]), dtype=np.float32)
    yield bad("RandomUniformInt", i32([2]), i32(3), i32(3))
    yield bad("StatelessRandomUniform", i32([2]), i32([1]))
    yield bad("StatelessRandomUniformV2", i32([2]), KEY, COUNTER, i32(9))
    yield Case("StatelessRandomUniformV2", i32([5]), KEY, COUNTER, i32(3))
    logits = f32([[0, 1, -INF, 2, NAN], [5, 5, 5, 5, 5]])
    yield Case("Multinomial", logits, i32(9), seed=5, seed2=6, steps=2)
    yield Case("StatelessMultinomial", logits, i32(9), SEED, output_dtype=np.int32)
    yield Case("StatelessMultinomial", np.zeros((300, 200), np.float32), i32(1), SEED)  # Threads would split it.
    yield bad("StatelessMultinomial", logits, i32(-1), SEED)
    yield Case("StatelessRandomGetAlg")
    yield Case("StatelessRandomGetKeyCounter", SEED)
    yield Case("StatelessRandomGetKeyCounterAlg", i64([2**40, 1]))
    yield Case("RngSkip", state(), i64(PHILOX), i64(3))
    yield Case("RngReadAndSkip", state(), i32(PHILOX), np.array(3, np.uint64))
