"""Slices, gathers, scatters and segments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import NAN, Case, Variable, bad, data, f32, i32, i64

S = np.s_
SUBSCRIPTS: list[Any] = [
    S[1],
    S[-1, ::-1],
    S[..., 1],
    S[:, None, 1:3, ::2],
    S[None, ..., None],
    S[5:1:-2, -9:9, -2::-3],
    S[2:1],
    S[:, -2, None],
    S[0, 0, -5],
    S[1:, ..., 4:0:-1],
    S[:, 7:],
    S[::100, :-100:-100],
]


def subscript(entries: Any) -> tuple[list[np.ndarray], dict[str, Any]]:
    """The begin, end and strides inputs of a Python subscript, and its masks."""
    masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    bounds = []
    for i, entry in enumerate(entries if isinstance(entries, tuple) else (entries,)):
        if isinstance(entry, slice):
            bounds.append((entry.start or 0, entry.stop or 0, 1 if entry.step is None else entry.step))
            masks["begin_mask"] |= (entry.start is None) << i
            masks["end_mask"] |= (entry.stop is None) << i
        elif isinstance(entry, int):
            bounds.append((entry, entry + 1, 1))
            masks["shrink_axis_mask"] |= 1 << i
        else:
            bounds.append((0, 0, 1))
            masks["new_axis_mask" if entry is None else "ellipsis_mask"] |= 1 << i
    return [i32(column) for column in zip(*bounds, strict=True)], {name: bits for name, bits in masks.items() if bits}


def slice_cases() -> Iterator[Case]:
    shape = (2, 3, 5)
    for entries in SUBSCRIPTS:
        bounds, masks = subscript(entries)
        result = np.zeros(shape)[entries].shape
        yield Case("StridedSlice", data(*shape), *bounds, **masks)
        yield Case("StridedSliceGrad", i32(shape), *bounds, data(*result), **masks)
        yield Case("TensorStridedSliceUpdate", data(*shape), *bounds, data(*result), **masks)
    for wrong in (S[2], S[-3], S[::0], S[0, 0, 0, 0], S[..., ...]):
        bounds, masks = subscript(wrong)
        yield bad("StridedSlice", data(*shape), *bounds, **masks)
    bounds, masks = subscript(S[1:, ::-2])
    yield Case("StridedSlice", data(3, 3, dtype=object), *bounds, **masks)
    yield Case("ResourceStridedSliceAssign", Variable(data(3, 3)), *bounds, data(2, 2), **masks)
    yield Case("ResourceStridedSliceAssign", Variable(data(3, 3)), *bounds, data(2), **masks)
    yield bad("ResourceStridedSliceAssign", Variable(data(3, 3)), *bounds, data(3), **masks)
    yield bad("StridedSliceGrad", i32([3, 3]), *bounds, data(3), **masks)
    yield Case("Slice", data(*shape), i32([1, 0, 2]), i32([1, -1, 2]))
    yield Case("Slice", data(*shape), i32([1, 0, 2]), i32([1, 2, 3]))
    bounds, masks = subscript(S[:, -1])
    yield Case("ResourceStridedSliceAssign", Variable(data(3, 4)), *bounds, data(3), **masks)
    yield Case("Slice", data(3, dtype=object), i64([3]), i64([0]))
    for begin, size in ((-1, 1), (2, 2), (0, -2), (4, -1)):
        yield bad("Slice", data(3), i32([begin]), i32([size]))


def gather_cases() -> Iterator[Case]:
    for axis in (0, 1, -1):
        yield Case("GatherV2", data(3, 4, 5), i32([[2, 0], [1, 1]]), i32(axis))
    yield Case("GatherV2", data(3, 2), i64(2), i64(0))
    yield Case("GatherV2", data(3, dtype=object), i32([2, 2, 0]), i32(0))
    yield Case("GatherV2", data(0, 2), i32([]), i32(0))
    yield Case("GatherV2", data(3, 0), i32([7]), i32(0))
    for axis, batch in ((1, 1), (2, 1), (1, -1), (2, 2)):
        yield Case("GatherV2", data(2, 3, 4), i32([[2, 0, 1], [1, 1, 0]]), i32(axis), batch_dims=batch)
    for index in (3, -1, 2**32):
        yield bad("GatherV2", data(3, 2), i64([0, index]), i32(0))
    yield bad("GatherV2", data(0, 2), i32([0]), i32(0))
    yield bad("GatherV2", data(3), i32([0]), i32(1))
    yield bad("GatherV2", data(2, 3), i32([[0]]), i32(1), batch_dims=1)
    yield Case("Gather", data(4, 19), i32([3, 0]))
    yield Case("ResourceGather", Variable(data(4, 3)), i32([[3], [0]]), dtype=np.float32)
    yield Case("ResourceGather", Variable(data(2, 3)), i32([[2], [0]]), dtype=np.float32, batch_dims=1)
    yield Case("ResourceGather", Variable(data(4, dtype=object)), i64([3, 0]), dtype=object)
    yield bad("ResourceGather", Variable(data(4, 3)), i32([4]), dtype=np.float32)
    indices: Any
    for indices in ([[1, 2], [0, 0]], [[[1]], [[0]]], [1, 2, 3], [[], []], np.zeros((0, 2))):
        yield Case("GatherNd", data(2, 3, 4), i32(indices))
    yield Case("GatherNd", data(2, 3), i32([[0, 3], [1, 1]]), bad_indices_policy="IGNORE")
    yield Case("ResourceGatherNd", Variable(data(2, 3)), i64([[1, 2]]), dtype=np.float32)
    for indices in ([[0, 3]], [[-1, 0]], [[0, 0, 0]]):
        yield bad("GatherNd", data(2, 3), i32(indices))
    yield Case("UnravelIndex", i32([0, 7, 23]), i32([2, 3, 4]))
    yield Case("UnravelIndex", i64(5), i64([2, 3]))
    yield bad("UnravelIndex", i32([6]), i32([2, 3]))
    yield bad("UnravelIndex", i32([0]), i32([2, 0]))


def scatter_cases() -> Iterator[Case]:
    coordinates = i32([[1, 2], [0, 0], [1, 2]])
    for name in ("Update", "Add", "Sub", "Min", "Max"):
        yield Case("TensorScatter" + name, data(2, 3, 2), coordinates, data(3, 2))
        yield Case("ResourceScatterNd" + name, Variable(data(2, 3)), coordinates, data(3))
        yield bad("TensorScatter" + name, data(2, 2), coordinates, data(3))
    yield Case("TensorScatterUpdate", data(2, 3, dtype=object), coordinates, data(3, dtype=object))
    yield Case("TensorScatterAdd", data(2, 3), np.zeros((0, 2), np.int32), data(0))
    yield Case("TensorScatterAdd", data(3, 2), coordinates, data(3), bad_indices_policy="IGNORE")
    yield bad("TensorScatterAdd", data(2, 3), coordinates, data(2))
    yield Case("ScatterNd", coordinates, data(3, 2), i32([2, 3, 2]))
    yield Case("ScatterNd", i64([[[3]], [[1]]]), data(2, 1, dtype=np.int32), i64([5]))
    yield Case("ScatterNd", coordinates, data(3, dtype=bool), i32([2, 3]))
    yield bad("ScatterNd", coordinates, data(3), i32([2, 2]))
    for name in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
        yield Case("ResourceScatter" + name, Variable(data(4, 3)), i32([[3, 0], [1, 3]]), data(2, 2, 3) + 3)
        yield Case("ResourceScatter" + name, Variable(data(4, dtype=np.int32)), i64([2, 1]), i32(3))
    yield bad("ResourceScatterAdd", Variable(data(4, 3)), i32([4]), data(1, 3))
    yield bad("ResourceScatterUpdate", Variable(data(4, 3)), i32([1, 2]), data(3))
    yield bad("ResourceScatterAdd", Variable(None), i32([0]), data(1))
    yield bad("ResourceScatterNdAdd", Variable(None), i32([[0]]), data(1))
    yield bad("ResourceGather", Variable(None), i32([0]), dtype=np.float32)
    yield bad("ResourceScatterDiv", Variable(i32([4, 3])), i32([1]), i32([0]))
    for op in ("DynamicStitch", "ParallelDynamicStitch"):
        yield Case(op, [i32(3), i32([[0], [2]]), i32([1])], [data(2), data(2, 1, 2), data(1, 2)])
    yield Case("DynamicStitch", [i32([0, 1, 2]), i32([1])], [i32([5, 6, 7]), i32([1])])
    yield Case("DynamicStitch", [i32([])], [data(0, 2)])
    yield bad("DynamicStitch", [i32([-1])], [data(1)])
    yield bad("DynamicStitch", [i32([0]), i32([1])], [data(1, 2), data(1, 3)])
    yield Case("InvertPermutation", i32([2, 0, 3, 1]))
    yield bad("InvertPermutation", i32([1, 1]))
    yield bad("InvertPermutation", i64([0, 2]))


def segment_cases() -> Iterator[Case]:
    for name in ("Sum", "Prod", "Min", "Max"):
        op = "UnsortedSegment" + name
        for dtype in (np.float32, np.float16, np.int32):
            yield Case(op, data(5, 3, dtype=dtype), i32([3, 0, -1, 3, 1]), i32(4))
        yield Case(op, data(2, 2), i64([[1, 0], [1, 1]]), i64(2))
        yield Case(op, f32([NAN, 1, 1, NAN]), i32([0, 0, 1, 1]), i32(2))
        yield bad(op, data(2), i32([0, 2]), i32(2))
    yield Case("UnsortedSegmentSum", data(0, 3), i32([]), i32(2))
    yield Case("UnsortedSegmentSum", data(3), i32(1), i32(2))
    yield bad("UnsortedSegmentSum", data(3), i32([0, 1]), i32(2))
    yield bad("UnsortedSegmentSum", data(1), i32([0]), i32(-1))


def cases() -> Iterator[Case]:
    yield from slice_cases()
    yield from gather_cases()
    yield from scatter_cases()
    yield from segment_cases()
