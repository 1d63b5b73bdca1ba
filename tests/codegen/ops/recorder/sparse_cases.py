"""Host ops on sparse and ragged tensors, and others whose sizes depend on their data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import NAN, Case, bad, data, f32, i32, i64, strings

SORTED = i64([[0, 1], [0, 3], [2, 0], [4, 2]])
SHUFFLED = SORTED[[2, 1, 3, 0]]
SHAPE = i64([5, 4])


def sparse() -> Iterator[Case]:
    dtype: Any
    for dtype in (np.float32, object):
        values, fill = data(4, dtype=dtype), data(dtype=dtype)
        yield Case("SparseToDense", SORTED, SHAPE, values, fill)
        yield Case("SparseFillEmptyRows", SHUFFLED, values, SHAPE, fill)
        yield Case("SparseFillEmptyRows", SORTED[:0], values[:0], i64([2, 0]), fill)
        yield Case("SparseReorder", SHUFFLED, values, SHAPE)
        yield Case("SparseSlice", SORTED, values, SHAPE, i64([0, 1]), i64([3, 9]))
        for axis in (0, -1):
            yield Case("SparseConcat", [SORTED, SORTED[1:]], [values, values[1:]], [SHAPE, SHAPE], concat_dim=axis)
    values = data(4)
    yield Case("SparseToDense", i32([3, 1, 3]), i32([4]), f32([1, 2, 3]), f32(0), validate_indices=False)
    yield Case("SparseToDense", i32(2), i32([3]), f32(1), f32(0))
    for indices in (SHUFFLED, SORTED[[0, 1, 1, 2]], SORTED + 1):
        yield bad("SparseToDense", indices, SHAPE, values, f32(0))
    yield bad("SparseFillEmptyRows", SORTED, values, i64([4, 4]), f32(0))
    for shape in ([2, -1, 5], [20], [5, 4]):
        yield Case("SparseReshape", SHUFFLED, SHAPE, i64(shape))
    yield Case("SparseReshape", SORTED[:0], i64([3, 0]), i64([-1]))
    for shape in ([3, -1], [-1, -1], [21]):
        yield bad("SparseReshape", SORTED, SHAPE, i64(shape))
    for dtype in (np.float32, np.int32):
        values = data(4, dtype=dtype)
        yield Case("SparseTensorDenseAdd", SHUFFLED, values, SHAPE, data(5, 4, dtype=dtype))
        yield Case("SparseTensorDenseMatMul", SHUFFLED, values, SHAPE, data(4, 3, dtype=dtype))
        for axes in ([0], [-1], [0, 1]):
            yield Case("SparseReduceSum", SHUFFLED, values, SHAPE, i32(axes), keep_dims=axes == [0])
    yield Case("SparseTensorDenseMatMul", SORTED, data(4), SHAPE, data(3, 5), adjoint_a=True, adjoint_b=True)
    yield bad("SparseTensorDenseMatMul", SORTED + 1, data(4), SHAPE, data(4, 3))


def segments() -> Iterator[Case]:
    dtype: Any
    ids, rows = i32([0, 0, 0, 2, 3]), i32([4, 1, 1, 0, 2])
    for name in ("Sum", "Mean", "Prod", "Min", "Max"):
        for dtype in (np.float32, np.float16, np.int32):
            yield Case(f"Segment{name}", data(5, 3, dtype=dtype), ids)
    yield Case("SegmentSum", data(0, 2), ids[:0])
    yield bad("SegmentSum", data(5), rows)
    for name in ("Sum", "Mean", "SqrtN"):
        for dtype in (np.float32, np.float64):
            yield Case(f"SparseSegment{name}", data(5, 3, dtype=dtype), rows, ids)
        yield Case(f"SparseSegment{name}WithNumSegments", data(5), rows, ids, i32(6))
        yield Case(f"SparseSegment{name}Grad", data(4, 3), rows, ids, i32(6), scale=1)
    yield bad("SparseSegmentSum", data(4, 3), rows, ids)
    yield bad("SparseSegmentSumWithNumSegments", data(5, 3), rows, ids, i32(3))

    keys = i32([1, 5, 1, 0])
    for weights in (f32([]), data(4, dtype=np.int64)):
        yield Case("Bincount", keys, i32(3), weights)
        yield Case("DenseBincount", keys.reshape(2, 2), i32(6), weights.reshape(-1, 2))
        yield Case("RaggedBincount", i64([0, 3, 3, 4]), keys, i32(3), weights)
        yield Case("SparseBincount", SORTED, keys, SHAPE, i32(3), weights)
    yield Case("DenseBincount", keys, i32(3), f32([]), binary_output=True)
    yield bad("Bincount", -keys, i32(3), f32([]))
    yield Case("HistogramFixedWidth", data(4, 5), f32([-1, 1]), i32(4))
    yield bad("HistogramFixedWidth", data(4), f32([1, 1]), i32(4))


def selections() -> Iterator[Case]:
    for condition in (data(3, 2, 3, dtype=bool), f32([0, -0.0, NAN, 2]), data(0, 2, dtype=np.int64)):
        yield Case("Where", condition)
    for x in (i64([7, 3, 7, 7, 1]), strings(["b", "", "b"]), f32([0, NAN, -0.0, NAN, 1]), i32([])):
        yield Case("Unique", x)
        yield Case("UniqueWithCounts", x, out_idx=np.int64)
        yield Case("ListDiff", x, x[:2])
    yield bad("Unique", data(2, 2))
    yield bad("Where", np.array(True))
    for merge, blank in ((True, -1), (False, 0)):
        yield Case("CTCGreedyDecoder", data(7, 3, 3), i32([7, 0, 4]), merge_repeated=merge, blank_index=blank)
    yield bad("CTCGreedyDecoder", data(2, 1, 3), i32([3]))
    for axis in (0, -1):
        yield Case("UniqueV2", i32([[1, 2, 1], [3, 4, 3], [1, 2, 1]]), i64([axis]))
    yield Case("UniqueWithCountsV2", strings([["a", "bc"], ["ab", "c"], ["a", "bc"]]), i32([0]))
    yield Case("DynamicPartition", data(2, 2, 3), i32([[2, 0], [2, 2]]), num_partitions=3)
    yield Case("DynamicPartition", strings(["a", "b"]), i32(1), num_partitions=2)
    yield bad("DynamicPartition", data(2), i32([0, 2]), num_partitions=2)


def ragged() -> Iterator[Case]:
    outer, inner = i64([0, 2, 2, 3]), i64([0, 1, 4, 5])
    partitions: list[tuple[list[str], list[Any]]] = [
        (["ROW_SPLITS", "ROW_SPLITS"], [outer, inner]),
        (["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"], [i64(4), i64([0, 0, 2]), i64([0, 1, 1, 1, 2])]),
    ]
    for kinds, tensors in partitions:
        for shape in (-1, [2, 3, 2, -1], [-1, 1, 4, 2]):
            yield Case("RaggedTensorToTensor", i64(shape), data(5, 2), f32([8, 9]), tensors, row_partition_types=kinds)
    words = data(5, dtype=object)
    yield Case("RaggedTensorToTensor", i32(-1), words, strings(""), [inner], row_partition_types=["ROW_SPLITS"])
    yield Case("RaggedTensorToSparse", [outer, inner], data(5, 2))
    yield Case("RaggedTensorToSparse", [i32([0, 0])], words[:0])
    yield bad("RaggedTensorToSparse", [outer], words[:2])
    yield Case("RaggedGather", [outer, inner], words, i32([2, 0, 1]), OUTPUT_RAGGED_RANK=2)
    yield Case("RaggedGather", [inner], data(5, 2), i64([[1, 1], [2, 0]]), OUTPUT_RAGGED_RANK=2)
    yield bad("RaggedGather", [inner], words, i32([3]), OUTPUT_RAGGED_RANK=1)
    yield Case("RaggedRange", i32([0, 5, 9]), i32(7), i32([3, 1, 1]))
    yield Case("RaggedRange", f32(1), f32(0), f32(-0.3))
    yield bad("RaggedRange", i64(0), i64(1), i64(0))


def cases() -> Iterator[Case]:
    for family in (sparse, segments, selections, ragged):
        yield from family()
