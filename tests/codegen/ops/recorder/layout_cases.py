"""Joining, splitting, repeating, reordering and padding; blocks and diagonals."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Case, bad, data, f32, i32, i64, strings


def join_cases() -> Iterator[Case]:
    for dtype in (np.float32, np.int8, object):
        yield Case("ConcatV2", [data(2, n, 3, dtype=dtype) for n in (1, 0, 4)], i32(1))
        yield Case("Pack", [data(2, 3, dtype=dtype) for _ in range(3)], axis=-1)
        yield Case("Unpack", data(2, 3, dtype=dtype), num=3, axis=1)
    yield Case("ConcatV2", [data(2, 19), data(2, 3)], i64(-1))
    yield Case("Concat", i32(0), [data(2, 3), data(1, 3)])
    yield bad("ConcatV2", [data(2, 3), data(3, 3)], i32(1))
    yield bad("ConcatV2", [data(2, 3), data(3)], i32(0))
    yield bad("ConcatV2", [data(2), data(3)], i32(1))
    yield bad("ConcatV2", [data(), data()], i32(0))
    yield Case("Pack", [i32(1), i32(2)])
    yield Case("Pack", [data(3)], axis=1)
    yield bad("Pack", [data(2), data(3)])
    yield bad("Pack", [data(2)], axis=2)
    yield Case("Unpack", data(0, 3), num=0)
    yield bad("Unpack", data(2, 3), num=3)
    yield Case("Split", i32(-1), data(2, 6), num_split=3)
    yield Case("Split", i32(0), data(0, 2), num_split=2)
    yield bad("Split", i32(0), data(5), num_split=2)
    yield Case("SplitV", data(7, 2), i64([2, -1, 0]), i32(0), num_split=3)
    yield Case("SplitV", data(2, 7), i32([3, 4]), i32(-1), num_split=2)
    for sizes in ([3, 3], [-1, -1], [8, -1], [-2, 9]):
        yield bad("SplitV", data(7), i32(sizes), i32(0), num_split=2)


def reorder_cases() -> Iterator[Case]:
    for permutation in ([2, 0, 1], [0, 2, 1], [1, 0, 2], [0, 1, 2], [-1, 0, 1]):
        yield Case("Transpose", data(2, 3, 5), i32(permutation))
    yield Case("Transpose", data(2, 3, dtype=object), i64([1, 0]))
    yield Case("Transpose", data(11, 19, dtype=np.int16), i32([1, 0]))
    for permutation in ([0, 0], [0], [0, 2]):
        yield bad("Transpose", data(2, 3), i32(permutation))
    yield Case("BroadcastTo", data(3, 1), i32([2, 3, 4]))
    yield Case("BroadcastTo", data(1), i64([0]))
    yield bad("BroadcastTo", data(3), i32([1]))
    yield bad("BroadcastTo", data(1, 3), i32([3]))
    for multiples in ([2, 3, 1], [1, 1, 3], [0, 2, 2]):
        yield Case("Tile", data(2, 1, 3), i32(multiples))
    yield Case("Tile", data(2, dtype=object), i64([2]))
    yield bad("Tile", data(2), i32([-1]))
    yield bad("Tile", data(2), i32([1, 1]))
    yield Case("Reverse", data(2, 3), np.array([False, True]))
    for axes in ([], [0], [-1, 0]):
        yield Case("ReverseV2", data(3, 11), i32(axes))
    yield bad("ReverseV2", data(2, 3), i32([1, -1]))
    yield Case("ReverseSequence", data(3, 4, 2), i64([0, 4, 3]), seq_dim=1)
    yield Case("ReverseSequence", data(4, 2, 3), i32([2, 4, 1]), seq_dim=0, batch_dim=2)
    for lengths in ([1, 5], [1, -1], [1]):
        yield bad("ReverseSequence", data(2, 4), i32(lengths), seq_dim=1)
    yield Case("Roll", data(3, 5), i32([1, -7, 3]), i32([0, -1, 1]))
    yield Case("Roll", data(5), i64(5), i32(0))
    yield bad("Roll", data(5), i32(1), i32(1))


def pad_cases() -> Iterator[Case]:
    for dtype in (np.float32, bool, object):
        yield Case("Pad", data(2, 3, dtype=dtype), i32([[1, 0], [2, 3]]))
    yield Case("Pad", data(0, 2), i64([[1, 1], [0, 0]]))
    yield Case("PadV2", data(2, 17), i32([[0, 1], [3, 0]]), f32(9))
    yield Case("PadV2", strings(["a"]), i32([[1, 1]]), strings("-"))
    yield bad("Pad", data(2), i32([[-1, 0]]))
    yield bad("Pad", data(2), i32([[1, 0], [0, 0]]))
    for mode, most in (("REFLECT", 2), ("SYMMETRIC", 3)):
        paddings = i32([[most, 1], [0, 2]])
        yield Case("MirrorPad", data(3, 4), paddings, mode=mode)
        yield Case("MirrorPadGrad", data(4 + most, 6), paddings, mode=mode)
        yield bad("MirrorPad", data(3), i32([[most + 1, 0]]), mode=mode)


def block_cases() -> Iterator[Case]:
    yield Case("DepthToSpace", data(2, 2, 3, 8), block_size=2)
    yield Case("DepthToSpace", data(1, 2, 3, 9), block_size=3)
    yield Case("SpaceToDepth", data(2, 2, 6, 3), block_size=2)
    yield Case(
        "DepthToSpace",
        data(1, 8, 2, 3),
        block_size=2,
        data_format="NCHW",
        like=lambda x: tf.transpose(tf.nn.depth_to_space(tf.transpose(x, [0, 2, 3, 1]), 2), [0, 3, 1, 2]),
    )
    yield bad("DepthToSpace", data(1, 1, 1, 6), block_size=2)
    yield bad("SpaceToDepth", data(1, 3, 2, 1), block_size=2)
    yield Case("SpaceToBatch", data(2, 3, 4, 2), i32([[1, 0], [0, 2]]), block_size=2)
    yield Case("BatchToSpace", data(8, 2, 3, 2), i32([[1, 0], [0, 2]]), block_size=2)
    yield Case("SpaceToBatchND", data(2, 5, 4, 3), i32([3, 2]), i32([[0, 1], [1, 1]]))
    yield Case("SpaceToBatchND", data(1, 6), i64([2]), i64([[0, 0]]))
    yield Case("BatchToSpaceND", data(12, 2, 3, 2), i32([3, 2]), i32([[0, 1], [2, 1]]))
    yield bad("SpaceToBatchND", data(1, 5), i32([2]), i32([[0, 0]]))
    yield bad("BatchToSpaceND", data(3, 2), i32([2]), i32([[0, 0]]))
    yield bad("BatchToSpaceND", data(2, 2), i32([2]), i32([[3, 2]]))


def diagonal_cases() -> Iterator[Case]:
    yield Case("Diag", data(2, 2))
    yield Case("DiagPart", data(2, 3, 2, 3))
    yield bad("DiagPart", data(2, 3))
    yield Case("MatrixDiag", data(2, 3))
    yield Case("MatrixDiagPart", data(2, 3, 4))
    yield Case("MatrixDiagPart", data(2, 0, 4))
    yield Case("MatrixSetDiag", data(2, 4, 3), data(2, 3))
    yield bad("MatrixSetDiag", data(4, 3), data(4))
    versions: list[tuple[str, dict[str, Any]]] = [("V2", {}), ("V3", {}), ("V3", {"align": "LEFT_RIGHT"})]
    for k, packed in (([-1, 2], (4, 3)), (2, (2,)), ([-2, -1], (2, 2))):
        for version, attrs in versions:
            yield Case("MatrixDiagPart" + version, data(2, 3, 4), i32(k), f32(9), **attrs)
            yield Case("MatrixSetDiag" + version, data(2, 3, 4), data(2, *packed), i32(k), **attrs)
            yield Case("MatrixDiag" + version, data(2, *packed), i32(k), i32(3), i32(4), f32(9), **attrs)
    yield Case("MatrixDiagV3", data(3), i32(1), i32(-1), i32(-1), f32(0))
    yield Case("MatrixDiagV3", data(3), i32(1), i32(5), i32(-1), f32(0))
    yield bad("MatrixDiagV3", data(3), i32(0), i32(4), i32(4), f32(0))
    yield bad("MatrixDiagPartV3", data(3, 4), i32(4), f32(0))
    for lower, upper in ((-1, 0), (0, -1), (1, 2), (0, 0)):
        yield Case("MatrixBandPart", data(2, 4, 5), i64(lower), i64(upper))
    yield Case("MatrixBandPart", data(3, 3, dtype=bool), i32(-1), i32(0))
    yield bad("MatrixBandPart", data(3, 3), i32(4), i32(0))


def cases() -> Iterator[Case]:
    yield from join_cases()
    yield from reorder_cases()
    yield from pad_cases()
    yield from block_cases()
    yield from diagonal_cases()
