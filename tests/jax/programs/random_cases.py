"""Seeded uses of the ops whose attributes allow the most: each picks its axes, windows and padding at random."""

from typing import Any

import jax
import numpy as np
from cases import Case
from jax import lax

Rng = np.random.Generator


def _ints(rng: Rng, low: Any, high: Any, count: Any = None) -> tuple[int, ...]:
    return tuple(int(n) for n in rng.integers(low, np.add(high, 1), count))


def _subset(rng: Rng, items: Any, count: Any = None) -> list[int]:
    return [int(n) for n in rng.permutation(list(items))[: rng.integers(len(items) + 1) if count is None else count]]


def _whole(rng: Rng, shape: Any) -> np.ndarray:
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(-4, 5, shape).astype(np.float32)


def gather_and_scatter(rng: Rng) -> tuple[Any, ...]:
    shape = _ints(rng, 1, 5, rng.integers(1, 5))
    axes = range(len(shape))
    batch = sorted(_subset(rng, axes, rng.integers(min(len(shape), 3))))
    rest = [axis for axis in axes if axis not in batch]
    indexed, collapsed = _subset(rng, rest, rng.integers(1, len(rest) + 1)), sorted(_subset(rng, rest))
    sizes = tuple(1 if axis in batch + collapsed else int(rng.integers(1, shape[axis] + 1)) for axis in axes)
    grid = list(_ints(rng, 1, 3, len(batch) + rng.integers(3)))
    grid_batch = _subset(rng, range(len(grid)), len(batch))
    for axis, along in zip(batch, grid_batch, strict=True):
        grid[along] = shape[axis]
    window_rank = len(rest) - len(collapsed)
    window = sorted(_subset(rng, range(len(grid) + window_rank), window_rank))
    numbers = [tuple(axes) for axes in (window, collapsed, indexed, batch, grid_batch)]
    scatter = [lax.scatter_add, lax.scatter_max, lax.scatter_mul, lax.scatter][rng.integers(4)]

    def function(x: Any, y: Any, indices: Any) -> Any:
        windows = lax.gather(x, indices, lax.GatherDimensionNumbers(*numbers), sizes, mode="promise_in_bounds")
        return windows, scatter(y, indices, windows, lax.ScatterDimensionNumbers(*numbers), mode="drop")

    dtype = [np.int32, np.int8, np.uint32, np.int64][rng.integers(4)]
    return function, (_whole(rng, shape), _whole(rng, shape), rng.integers(-1, 5, (*grid, len(indexed))).astype(dtype))


def convolution(rng: Rng) -> tuple[Any, ...]:
    spatial = int(rng.integers(1, 4))
    groups, batch_groups = [(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)][rng.integers(5)]
    n, c, o = _ints(rng, 1, 3, 3)
    image = n * batch_groups, c * groups, *_ints(rng, 7, 9, spatial)
    shapes = image, (o * groups * batch_groups, c, *_ints(rng, 1, 3, spatial))
    orders = [tuple(_subset(rng, range(spatial + 2), spatial + 2)) for _ in range(3)]
    strides, spread, dilation = (_ints(rng, 1, 1 + rng.integers(most), spatial) for most in (3, 3, 2))
    padding = [_ints(rng, -1, 4, 2) for _ in range(spatial)]

    def convolve(x: Any, w: Any) -> Any:
        numbers = lax.ConvDimensionNumbers(*orders)
        return lax.conv_general_dilated(x, w, strides, padding, spread, dilation, numbers, groups, batch_groups)

    def function(x: Any, w: Any) -> Any:
        y, gradients = jax.vjp(convolve, x, w)
        return y, gradients(y % 3)

    return function, tuple(_whole(rng, np.array(s)[np.argsort(at)]) for s, at in zip(shapes, orders, strict=False))


def windows(rng: Rng) -> tuple[Any, ...]:
    rank = int(rng.integers(1, 4))
    sizes, strides = _ints(rng, 1, 3, rank), _ints(rng, 1, 3, rank)
    spread, dilation = (_ints(rng, 1, 1 + rng.integers(2), rank) for _ in range(2))
    padding = [_ints(rng, 0, size - 1, 2) for size in sizes]

    def function(x: Any) -> Any:
        reducers = (0.0, lax.add), (-np.inf, lax.max), (np.float32(0), lambda a, b: lax.max(lax.abs(a), lax.abs(b)))
        pooled = [lax.reduce_window(x, *reducer, sizes, strides, padding, spread, dilation) for reducer in reducers]
        y, gradient = jax.vjp(lambda x: lax.reduce_window(x, np.inf, lax.min, sizes, strides, padding), x)
        return pooled, gradient(y + 9)

    return function, (_whole(rng, _ints(rng, 5, 8, rank)),)


def product(rng: Rng) -> tuple[Any, ...]:
    batch, summed, *free = (_ints(rng, 1, 5, rng.integers(3)) for _ in range(4))
    shapes = [(*batch, *summed, *own) for own in free]
    places = [_subset(rng, range(len(shape)), len(shape)) for shape in shapes]
    numbers = [at[len(batch) : len(batch) + len(summed)] for at in places], [at[: len(batch)] for at in places]
    arguments = (
        _whole(rng, np.array(s, int)[np.argsort(at).astype(int)]) for s, at in zip(shapes, places, strict=True)
    )
    return lambda a, b: lax.dot_general(a, b, numbers), tuple(arguments)


def random_cases(seed: int, count: int) -> list[Case]:
    """So many of each kind."""
    return [
        Case(f"{kind.__name__}_{seed}_{number}", *kind(np.random.default_rng([seed, number])))
        for kind in (gather_and_scatter, convolution, windows, product)
        for number in range(count)
    ]
