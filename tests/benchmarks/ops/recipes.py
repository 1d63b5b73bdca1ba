"""The arguments of each op in `tf.raw_ops`, for a shape and a type. Arrays are fed, and all else is constant."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Shape = tuple[int, ...]
Arguments = dict[str, Any]

MATRICES: list[Shape] = [(1000, 1024), (96, 100), (300_000, 3), (3, 300_000)]
IMAGES: list[Shape] = [(8, 56, 56, 32), (2, 12, 12, 16), (2, 256, 256, 3), (32, 6, 6, 512), (4, 1, 4000, 24)]
VOLUMES: list[Shape] = [(2, 24, 24, 24, 16), (1, 48, 48, 48, 1), (8, 4, 6, 6, 128)]
PIXELS: list[Shape] = [(4, 256, 256, 3), (1, 16, 16, 3)]
SQUARES: list[Shape] = [(4, 512, 512), (20_000, 4, 4), (500, 16, 16)]
# Rows, depth and columns.
PRODUCTS: list[Shape] = [
    (512, 512, 512),
    (64, 64, 64),
    (1, 2048, 2048),
    (2048, 2048, 1),
    (24, 100_000, 24),
    (2000, 8, 2000),
    (100_000, 24, 5),
]
BATCHED_PRODUCTS: list[Shape] = [(48, 128, 64, 128), (20_000, 4, 4, 4), (256, 1, 256, 64), (256, 64, 256, 1)]


class Data:
    """Makes arrays of one type, whose elements suit every op's domain."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype, self.random = dtype, np.random.default_rng(0)

    def __call__(self, *shape: int) -> np.ndarray:
        if self.dtype == bool:
            return self.random.random(shape) < 0.5
        if self.dtype.kind in "iu":
            return self.random.integers(1, 8, shape).astype(self.dtype)
        values = 0.1 + 0.8 * self.random.random(shape, np.float32)
        return np.asarray(values * (1 + 0.5j) if self.dtype.kind == "c" else values).astype(self.dtype)

    def indices(self, bound: int, *shape: int) -> np.ndarray:
        return self.random.integers(0, bound, shape, np.int32)


@dataclass(frozen=True)
class Recipe:
    shapes: list[Shape]
    variants: Callable[[Data, Shape], Iterator[Arguments]]


RECIPES: dict[str, Recipe] = {}
Variants = Callable[[Data, Shape], Iterator[Arguments]]


def add(ops: str, shapes: list[Shape], variants: Variants) -> None:
    RECIPES.update({op: Recipe(shapes, variants) for op in ops.split()})


def one(ops: str, shapes: list[Shape], arguments: Callable[[Data, Shape], Arguments]) -> None:
    add(ops, shapes, lambda d, s: iter([arguments(d, s)]))


def along_axes(ops: str, arguments: Callable[[Data, Shape, int], Arguments]) -> None:
    add(ops, MATRICES, lambda d, s: (arguments(d, s, axis) for axis in (0, 1)))


def elementwise(names: list[str]) -> Recipe:
    """For an op whose inputs, with these names, all have the shape of its result."""
    return Recipe(MATRICES[:1], lambda d, s: iter([{name: d(*s) for name in names}]))


def with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


# Reductions, scans and searches.
add(
    "Sum Mean Prod Max Min All Any EuclideanNorm",
    MATRICES,
    lambda d, s: ({"input": d(*s), "axis": axes} for axes in ([0], [1], [0, 1])),
)
along_axes("ArgMax ArgMin", lambda d, s, axis: {"input": d(*s), "dimension": axis})
along_axes("Cumsum Cumprod CumulativeLogsumexp", lambda d, s, axis: {"x": d(*s), "axis": axis})
one("Softmax LogSoftmax", MATRICES, lambda d, s: {"logits": d(*s)})
one("L2Loss", MATRICES, lambda d, s: {"t": d(*s)})
one("SoftmaxCrossEntropyWithLogits", MATRICES, lambda d, s: {"features": d(*s), "labels": d(*s)})
one("SparseSoftmaxCrossEntropyWithLogits", MATRICES, lambda d, s: {"features": d(*s), "labels": d.indices(s[1], s[0])})
add(
    "TopKV2",
    MATRICES,
    lambda d, s: ({"input": d(*s), "k": k} for k in sorted({1, min(7, s[1]), math.ceil(s[1] / 20), s[1]})),
)
one("InTopKV2", MATRICES, lambda d, s: {"predictions": d(*s), "targets": d.indices(s[1], s[0]), "k": 2})
one("LowerBound UpperBound", MATRICES, lambda d, s: {"sorted_inputs": np.sort(d(*s)), "values": d(*s)})
add(
    "Bucketize",
    MATRICES[:1],
    lambda d, s: ({"input": d(*s), "boundaries": [i / n for i in range(n)]} for n in (3, 5000)),
)

# Broadcasts and odd elementwise ops.
add("Mul", MATRICES, lambda d, s: ({"x": d(*s), "y": d(*other)} for other in (s, (s[0], 1), (s[1],))))
one("BiasAdd", MATRICES, lambda d, s: {"value": d(*s), "bias": d(s[1])})
one("BiasAddGrad", IMAGES, lambda d, s: {"out_backprop": d(*s)})
one("AddN", MATRICES[:1], lambda d, s: {"inputs": [d(*s) for _ in range(5)]})
add(
    "SelectV2",
    MATRICES,
    lambda d, s: ({"condition": d.indices(2, *c) > 0, "t": d(*s), "e": d(*s)} for c in (s, (s[0], 1))),
)
add(
    "Cast",
    MATRICES[:1],
    lambda d, s: ({"x": d(*s), "DstT": to} for to in ("float16", "bfloat16", "float64", "int64", "uint8")),
)
one("Cross", [(300_000, 3)], lambda d, s: {"a": d(*s), "b": d(*s)})
one("CheckNumerics", MATRICES[:1], lambda d, s: {"tensor": d(*s), "message": ""})
one("FakeQuantWithMinMaxVarsPerChannel", MATRICES, lambda d, s: {"inputs": d(*s), "min": 0 * d(s[1]), "max": d(s[1])})
one("QuantizeAndDequantizeV2", MATRICES, lambda d, s: {"input": d(*s), "input_min": 0, "input_max": 0})

# Movement.
add(
    "Transpose",
    MATRICES + IMAGES,
    lambda d, s: ({"x": d(*s), "perm": p} for p in ([[1, 0]] if len(s) == 2 else [[0, 3, 1, 2], [2, 1, 0, 3]])),
)
along_axes("ConcatV2", lambda d, s, axis: {"values": [d(*s), d(*s)], "axis": axis})
add("Pack", MATRICES, lambda d, s: ({"values": [d(*s), d(*s)], "axis": axis} for axis in (1, 2)))
add("Unpack", [(300_000, 3), (20_000, 40)], lambda d, s: iter([{"value": d(*s), "num": s[1], "axis": 1}]))
along_axes("SplitV", lambda d, s, axis: {"value": d(*s), "size_splits": [1, s[axis] - 1], "axis": axis, "num_split": 2})
along_axes("ReverseV2", lambda d, s, axis: {"tensor": d(*s), "axis": [axis]})
along_axes("Roll", lambda d, s, axis: {"input": d(*s), "shift": [s[axis] // 3], "axis": [axis]})
along_axes("Tile", lambda d, s, axis: {"input": d(*s), "multiples": list(with_extent((1, 1), axis, 3))})
along_axes("BroadcastTo", lambda d, s, axis: {"input": d(*with_extent(s, axis, 1)), "shape": list(s)})
one("Pad", MATRICES, lambda d, s: {"input": d(*s), "paddings": [[1, 2], [2, 1]]})
one("MirrorPad", MATRICES, lambda d, s: {"input": d(*s), "paddings": [[1, 2], [2, 1]], "mode": "REFLECT"})
one(
    "MirrorPadGrad",
    IMAGES[:4],
    lambda d, s: {"input": d(*s), "paddings": [[0, 0], [1, 1], [1, 1], [0, 0]], "mode": "REFLECT"},
)
one("Slice", MATRICES, lambda d, s: {"input": d(*s), "begin": [1, 1], "size": [s[0] - 1, s[1] - 1]})
add(
    "StridedSlice",
    MATRICES,
    lambda d, s: ({"input": d(*s), "begin": [0, 0], "end": list(s), "strides": [1, n]} for n in (2, 7)),
)
one(
    "StridedSliceGrad",
    MATRICES,
    lambda d, s: {"shape": list(s), "begin": [0, 0], "end": list(s), "strides": [1, 2], "dy": d(s[0], (s[1] + 1) // 2)},
)
one("ReverseSequence", MATRICES, lambda d, s: {"input": d(*s), "seq_lengths": d.indices(s[1], s[0]), "seq_dim": 1})
one("SpaceToDepth", IMAGES[:4], lambda d, s: {"input": d(*s), "block_size": 2})
one("DepthToSpace", IMAGES, lambda d, s: {"input": d(*s[:3], 4 * s[3]), "block_size": 2})
one("SpaceToBatchND", IMAGES[:4], lambda d, s: {"input": d(*s), "block_shape": [2, 2], "paddings": [[2, 2]] * 2})
one(
    "BatchToSpaceND",
    IMAGES[:4],
    lambda d, s: {"input": d(4 * s[0], *s[1:]), "block_shape": [2, 2], "crops": [[1, 1]] * 2},
)
one("MatrixBandPart", SQUARES, lambda d, s: {"input": d(*s), "num_lower": -1, "num_upper": 0})
one(
    "MatrixDiagV3",
    SQUARES,
    lambda d, s: {"diagonal": d(*s[:2]), "k": 0, "num_rows": -1, "num_cols": -1, "padding_value": d()},
)
one("MatrixDiagPartV3", SQUARES, lambda d, s: {"input": d(*s), "k": 0, "padding_value": d()})
one("MatrixSetDiagV3", SQUARES, lambda d, s: {"input": d(*s), "diagonal": d(*s[:2]), "k": 0})

# Indexing.
along_axes("GatherV2", lambda d, s, axis: {"params": d(*s), "indices": d.indices(s[axis], s[axis]), "axis": axis})
add("GatherNd", MATRICES, lambda d, s: ({"params": d(*s), "indices": d.indices(min(s), s[0], n)} for n in (1, 2)))
one(
    "OneHot",
    MATRICES,
    lambda d, s: {"indices": d.indices(s[1], s[0]), "depth": s[1], "on_value": d(), "off_value": d()},
)
one("InvertPermutation", [(1_000_000,)], lambda d, s: {"x": d.random.permutation(s[0]).astype(np.int32)})
add(
    "ScatterNd",
    MATRICES,
    lambda d, s: ({"indices": d.indices(n, s[0], 1), "updates": d(*s), "shape": [n, s[1]]} for n in (2, 2 * s[0])),
)
add(
    "TensorScatterAdd TensorScatterMax TensorScatterUpdate",
    MATRICES,
    lambda d, s: ({"tensor": d(*s), "indices": d.indices(s[0], n, 1), "updates": d(n, s[1])} for n in (1, s[0])),
)
add(
    "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentProd",
    MATRICES,
    lambda d, s: ({"data": d(*s), "segment_ids": d.indices(n, s[0]), "num_segments": n} for n in (2, s[0])),
)


# Products.
def products(d: Data, shape: Shape) -> Iterator[tuple[np.ndarray, np.ndarray, bool, bool]]:
    *batch, rows, depth, columns = shape
    for turn_a, turn_b in ((False, False), (True, False), (False, True)):
        a = d(*batch, *((depth, rows) if turn_a else (rows, depth)))
        yield a, d(*batch, *((columns, depth) if turn_b else (depth, columns))), turn_a, turn_b


def well_conditioned(d: Data, shape: Shape) -> np.ndarray:
    return d(*shape) + shape[-1] * np.eye(shape[-1], dtype=d.dtype)


add(
    "MatMul",
    PRODUCTS,
    lambda d, s: (dict(zip(("a", "b", "transpose_a", "transpose_b"), p, strict=True)) for p in products(d, s)),
)
add(
    "BatchMatMulV2",
    BATCHED_PRODUCTS,
    lambda d, s: (dict(zip(("x", "y", "adj_x", "adj_y"), p, strict=True)) for p in products(d, s)),
)
add(
    "Einsum",
    [(16, 64, 8, 32)],
    lambda d, s: (
        {"inputs": [d(*s), d(*s)], "equation": e}
        for e in ("bqhd,bkhd->bhqk", "bqhd,bqhe->de", "bqhd,bqhd->bh", "bqhd,bqhe->bqde")
    ),
)
one("Cholesky MatrixInverse", SQUARES[1:], lambda d, s: {"input": well_conditioned(d, s)})
add(
    "MatrixSolve MatrixTriangularSolve",
    SQUARES[1:],
    lambda d, s: ({"matrix": well_conditioned(d, s), "rhs": d(*s[:2], n)} for n in (1, 24)),
)


# Windows.
def windows(shape: Shape, sides: tuple[tuple[int, int], ...]) -> Iterator[tuple[list[int], Arguments, Shape]]:
    """Each window's sizes, its attributes and its positions. The last spans an axis."""
    image = shape[1:-1]
    for side, stride in sides:
        sizes = [min(side, extent) for extent in image]
        steps = {"strides": [1, *[stride] * len(image), 1], "padding": "SAME"}
        yield sizes, steps, (shape[0], *(math.ceil(extent / stride) for extent in image))
    yield [*[1] * (len(image) - 1), image[-1]], {"strides": [1] * len(shape), "padding": "VALID"}, (*shape[:-2], 1)


def convolutions(
    arguments: Callable[[np.ndarray, np.ndarray, np.ndarray], Arguments], *, depthwise: bool = False
) -> Variants:
    def variants(d: Data, shape: Shape) -> Iterator[Arguments]:
        channels = shape[-1]
        for sizes, steps, positions in windows(shape, ((1, 1), (3, 1), (5, 2))):
            for features in (1, 2) if depthwise else (1, 32):
                gradient = d(*positions, features * channels if depthwise else features)
                yield arguments(d(*shape), d(*sizes, channels, features), gradient) | steps

    return variants


def pools(arguments: Callable[[np.ndarray, np.ndarray], Arguments]) -> Variants:
    return lambda d, s: (
        arguments(d(*s), d(*positions, s[-1])) | steps | {"ksize": [1, *sizes, 1]}
        for sizes, steps, positions in windows(s, ((2, 2), (3, 2), (7, 1)))
    )


for shapes, prefix, suffix in (
    (IMAGES, "Conv2D", ""),
    (VOLUMES, "Conv3D", "V2"),
    (IMAGES, "DepthwiseConv2dNative", ""),
):
    by_channel = prefix.startswith("Depthwise")
    add(prefix, shapes, convolutions(lambda x, w, _: {"input": x, "filter": w}, depthwise=by_channel))
    add(
        f"{prefix}BackpropInput{suffix}",
        shapes,
        convolutions(
            lambda x, w, dy: {"input_sizes": list(x.shape), "filter": w, "out_backprop": dy}, depthwise=by_channel
        ),
    )
    add(
        f"{prefix}BackpropFilter{suffix}",
        shapes,
        convolutions(
            lambda x, w, dy: {"input": x, "filter_sizes": list(w.shape), "out_backprop": dy}, depthwise=by_channel
        ),
    )
for shapes, rank in ((IMAGES, ""), (VOLUMES, "3D")):
    add(f"MaxPool{rank}", shapes, pools(lambda x, _: {"input": x}))
    add(f"MaxPool{rank}Grad", shapes, pools(lambda x, y: {"orig_input": x, "orig_output": y, "grad": y}))
    add(f"AvgPool{rank}Grad", shapes, pools(lambda x, y: {"orig_input_shape": list(x.shape), "grad": y}))
add("AvgPool", IMAGES, pools(lambda x, _: {"value": x}))
add("AvgPool3D", VOLUMES, pools(lambda x, _: {"input": x}))
add("MaxPoolWithArgmax", IMAGES, pools(lambda x, _: {"input": x}))
add(
    "ExtractImagePatches",
    IMAGES,
    lambda d, s: (
        {"images": d(*s), "ksizes": [1, *sizes, 1], "rates": [1] * 4} | steps
        for sizes, steps, _ in windows(s, ((3, 2), (4, 4)))
    ),
)
add(
    "Dilation2D",
    IMAGES,
    lambda d, s: (
        {"input": d(*s), "filter": d(*sizes, s[3]), "rates": [1] * 4} | steps
        for sizes, steps, _ in windows(s, ((3, 1),))
    ),
)


# Images and normalisation.
def resized(shape: Shape) -> Iterator[list[int]]:
    return ([math.ceil(extent * scale) for extent in shape[1:3]] for scale in (0.3, 2))


add(
    "ResizeBilinear ResizeNearestNeighbor",
    IMAGES,
    lambda d, s: ({"images": d(*s), "size": size} for size in resized(s)),
)
add(
    "ResizeBilinearGrad",
    IMAGES,
    lambda d, s: ({"grads": d(s[0], *size, s[3]), "original_image": d(*s)} for size in resized(s)),
)
add(
    "ResizeNearestNeighborGrad",
    IMAGES,
    lambda d, s: ({"grads": d(s[0], *size, s[3]), "size": list(s[1:3])} for size in resized(s)),
)
add(
    "ImageProjectiveTransformV3",
    IMAGES,
    lambda d, s: (
        {
            "images": d(*s),
            "transforms": np.array([[0.9, 0.1, 0, -0.1, 0.9, 2, 0, 0]], "f"),
            "output_shape": list(s[1:3]),
            "fill_value": 0.0,
            "interpolation": how,
        }
        for how in ("NEAREST", "BILINEAR")
    ),
)
one("RGBToHSV HSVToRGB", PIXELS, lambda d, s: {"images": d(*s)})
one("AdjustHue", PIXELS, lambda d, s: {"images": d(*s), "delta": 0.1})
one("AdjustSaturation", PIXELS, lambda d, s: {"images": d(*s), "scale": 1.3})
one("AdjustContrastv2", PIXELS, lambda d, s: {"images": d(*s), "contrast_factor": 1.3})
one("LRN", IMAGES, lambda d, s: {"input": d(*s)})
one("LRNGrad", IMAGES, lambda d, s: {"input_grads": d(*s), "input_image": d(*s), "output_image": d(*s)})
add(
    "FusedBatchNormV3",
    IMAGES,
    lambda d, s: (
        {"x": d(*s), "is_training": trains}
        | {name: np.ones(s[3], "f") for name in ("scale", "offset", "mean", "variance")}
        for trains in (False, True)
    ),
)
one(
    "FusedBatchNormGradV3",
    IMAGES,
    lambda d, s: (
        {"y_backprop": d(*s), "x": d(*s)}
        | {name: np.ones(s[3], "f") for name in ("scale", "reserve_space_1", "reserve_space_2", "reserve_space_3")}
    ),
)

# Random numbers.
one(
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal",
    MATRICES[:2],
    lambda d, s: {"shape": list(s), "seed": d.indices(99, 2), "dtype": d.dtype},
)
one(
    "StatelessRandomUniformInt",
    MATRICES[:2],
    lambda d, s: {"shape": list(s), "seed": d.indices(99, 2), "minval": d() * 0, "maxval": d() * 9},
)
