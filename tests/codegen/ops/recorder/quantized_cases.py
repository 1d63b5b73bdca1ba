"""Quantised tensors: those that carry a range, uniform ones, and XLA's integer products."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Case, bad, f32, i32
from tensorflow.compiler.xla import xla_data_pb2
from tensorflow.core.util.quantization import uniform_quant_ops_attr_pb2

_random = np.random.default_rng(0)
INT32 = (-(2**31), 2**31 - 1)


def codes(dtype: tf.DType, *shape: int, limit: int | None = None) -> np.ndarray:
    """Random ones, which start with the extremes."""
    info = np.iinfo(dtype.name.removeprefix("q"))
    low, high = (-limit, limit) if limit else (info.min, info.max)
    values = _random.integers(low, high, shape, endpoint=True)
    values.flat[:2] = (low, high)[: values.size]
    return np.asarray(values).astype(dtype.as_numpy_dtype)


def reals(*shape: int) -> np.ndarray:
    """Half of them are multiples of 1/16, so that ties occur."""
    values = _random.normal(0, 2, shape)
    return f32(np.where(_random.random(shape) < 0.5, np.round(values * 16) / 16, values))


def ends(*values: Any) -> list[np.ndarray]:
    return [f32(value) for value in values]


def conversions() -> Iterator[Case]:
    for dtype in (tf.quint8, tf.qint8, tf.quint16, tf.qint16):
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            for low, high in ((-2.3, 3.1), (0, 255 / 8), (1, 1)):
                yield Case("QuantizeV2", reals(60), *ends(low, high), T=dtype, mode=mode, ulps=0)
                yield Case("Dequantize", codes(dtype, 20), *ends(low, high), mode=mode, scale=high)
    by_axis = ends([-1, -2.5, 0], [3, 0.7, 9])
    for mode in ("MIN_COMBINED", "SCALED"):
        yield Case("QuantizeV2", reals(4, 3, 5), *by_axis, T=tf.qint8, mode=mode, axis=1, narrow_range=True)
        yield Case("Dequantize", codes(tf.qint8, 4, 3, 5), *by_axis, mode=mode, axis=1, narrow_range=True, scale=9)
    yield Case("QuantizeV2", reals(60), *ends(-16, 127 / 8), T=tf.qint8, mode="SCALED", round_mode="HALF_TO_EVEN")
    yield Case("Dequantize", codes(tf.qint32, 20), *ends(-900, 900), mode="MIN_FIRST", scale=900)
    yield Case("Dequantize", codes(tf.quint8, 20), *ends(-1, 2), dtype=tf.bfloat16, scale=1)
    yield bad("QuantizeV2", reals(3), *ends(2, 1), T=tf.quint8)
    yield bad("QuantizeV2", reals(3), *ends(0, 1), T=tf.quint8, round_mode="HALF_TO_EVEN")
    yield bad("Dequantize", codes(tf.qint8, 4, 2), *by_axis, axis=1)
    for low, high in ((-5000.5, 5000.5), (-71234.5, 80001)):
        sums = codes(tf.qint32, 80, limit=2_000_000)
        yield Case("Requantize", sums, *ends(low, high, -3.3, 4.1), out_type=tf.quint8)
        yield Case("RequantizationRange", sums, *ends(low, high), ulps=0)
        yield Case("QuantizeDownAndShrinkRange", sums, *ends(low, high), out_type=tf.quint8, ulps=0)
    yield bad("Requantize", codes(tf.qint32, 3), *ends(-1, 1, 0.5, 1), out_type=tf.quint8)
    yield Case("Cast", codes(tf.qint8, 9), DstT=tf.int32)
    yield Case("Cast", i32([-7, 300]), DstT=tf.qint32)
    yield Case("Bitcast", codes(tf.quint8, 9), type=tf.int8)
    yield Case("Reshape", codes(tf.qint8, 2, 3), i32([3, 2]))


def ranged() -> Iterator[Case]:
    def image() -> np.ndarray:
        return codes(tf.quint8, 2, 6, 5, 3)

    for ranges in (ends(-1.7, 2.9, -0.3, 0.4), ends(0, 6, -1, 0.01)):
        yield Case("QuantizedMatMul", codes(tf.quint8, 5, 19), codes(tf.quint8, 19, 7), *ranges, ulps=0)
        transposed = codes(tf.quint8, 9, 5), codes(tf.quint8, 7, 9)
        yield Case("QuantizedMatMul", *transposed, *ranges, transpose_a=True, transpose_b=True)
        yield Case("QuantizedMul", codes(tf.quint8, 4, 5), codes(tf.quint8, 5), *ranges)
        for shapes in (((4, 5), (4, 5)), ((1, 3), (2, 4, 3)), ((7,), ()), ((1, 1), (7,)), ((1,), (1,))):
            yield Case("QuantizedAdd", *(codes(tf.quint8, *shape) for shape in shapes), *ranges, ulps=0)
        yield Case("QuantizedBiasAdd", image(), codes(tf.quint8, 3), *ranges, out_type=tf.qint32, ulps=0)
        windows = (1, "SAME", 3), (2, "SAME", 3), (2, "VALID", 2), (2, "SAME", 1), (3, "SAME", 1), (5, "VALID", 2)
        for stride, padding, side in windows:
            weights = codes(tf.quint8, side, side, 3, 4)
            yield Case("QuantizedConv2D", image(), weights, *ranges, strides=[1, stride, stride, 1], padding=padding)
    yield bad("QuantizedMatMul", codes(tf.quint8, 2, 2), codes(tf.quint8, 2, 2), *ends(1, 1, 0, 1))
    yield bad("QuantizedAdd", codes(tf.quint8, 2), codes(tf.quint8, 2), *ends(0, 1, 1, 1))
    for op in ("QuantizedRelu", "QuantizedRelu6"):
        yield Case(op, codes(tf.quint8, 40), *ends(-3.3, 8.2))
        yield Case(op, codes(tf.qint32, 40), *ends(-11, 11), out_type=tf.qint32)
    for op in ("QuantizedMaxPool", "QuantizedAvgPool"):
        for padding in ("SAME", "VALID"):
            yield Case(op, image(), *ends(-1, 2), ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding=padding)
    yield Case("QuantizedReshape", codes(tf.quint8, 2, 6), i32([-1, 4]), *ends(-1, 2))
    yield Case("QuantizedConcat", i32(3), [image(), image(), image()], ends(-1.3, 0.5, -0.2), ends(4, 2.2, 3.7))


def grid(prefix: str, count: int | None = None, axis: int = -1, limits: tuple[int, int] = (-128, 127)) -> Any:
    """The inputs and the attributes that quantise one tensor."""
    inputs = [f32(_random.uniform(0.01, 0.1, count)), i32(_random.integers(-9, 9, count))]
    names = (f"{prefix}quantization_{name}" for name in ("axis", "min_val", "max_val"))
    return inputs, dict(zip(names, (axis, *limits), strict=True))


def uniform_case(op: str, operands: list[np.ndarray], grids: list[Any], **attrs: Any) -> Case:
    for inputs, more in grids:
        operands, attrs = operands + inputs, attrs | more
    return Case(op, *operands, **attrs)


def uniform() -> Iterator[Case]:
    for count, axis in ((None, -1), (4, 1)):
        sums = codes(tf.qint32, 3, 4, 5, limit=300)
        yield uniform_case("UniformQuantize", [reals(3, 4, 5)], [grid("", count, axis)], Tout=tf.qint8)
        yield uniform_case(
            "UniformDequantize", [codes(tf.qint8, 3, 4, 5)], [grid("", count, axis)], Tout=tf.float32, ulps=0
        )
        yield uniform_case("UniformRequantize", [sums], [grid("input_", count, axis), grid("output_")], Tout=tf.qint8)
        bounds = [np.full(count or (), end).astype(tf.qint32.as_numpy_dtype) for end in (-20, 90)]
        yield uniform_case("UniformQuantizedClipByValue", [sums, *bounds], [grid("", count, axis)])
        rhs = grid("rhs_", count, 0 if count else -1)
        grids = [grid("lhs_", count, axis), rhs, grid("output_", count, axis, INT32)]
        yield uniform_case(
            "UniformQuantizedAdd", [codes(tf.qint32, 6, 4, limit=9999), codes(tf.qint32, 4, limit=99)], grids
        )
        weights = codes(tf.qint8, 19, 4)
        grids = [grid("lhs_"), grid("rhs_", count, axis), grid("output_", count, axis, INT32)]
        yield uniform_case("UniformQuantizedDot", [codes(tf.qint8, 5, 19), weights], grids, Tout=tf.qint32)
        rows = reals(5, 19) * f32([[1], [0], [9], [1], [1e-3]])
        yield uniform_case("UniformQuantizedDotHybrid", [rows, weights], [grids[1]], Tout=tf.float32)
    yield uniform_case("UniformQuantize", [reals(3, 4)], [grid("", 3, 1)], Tout=tf.qint8, fails=True)


def channels_last(numbers: Any) -> bytes:
    spatial = {
        "input_spatial_dimensions": [1, 2], "kernel_spatial_dimensions": [0, 1], "output_spatial_dimensions": [1, 2]
    }
    features = {"input_feature_dimension": 3, "kernel_input_feature_dimension": 2, "kernel_output_feature_dimension": 3}
    return numbers(**spatial, **features, output_feature_dimension=3).SerializeToString()


def convolutions() -> Iterator[Case]:
    layout = channels_last(uniform_quant_ops_attr_pb2.UniformQuantizedConvolutionDimensionNumbersAttr)
    windows: list[dict[str, Any]] = [
        {"padding": "SAME", "window_strides": [2, 1]},
        {"padding": "EXPLICIT", "explicit_padding": [1, 0, 2, 1], "lhs_dilation": [2, 1], "rhs_dilation": [1, 2]},
    ]
    for window in windows:
        weights, by_feature = codes(tf.qint8, 3, 2, 3, 4), grid("rhs_", 4, 3)
        grids = [grid("lhs_"), by_feature, grid("output_", 4, 3, INT32)]
        operands = [codes(tf.qint8, 2, 6, 5, 3), weights]
        yield uniform_case(
            "UniformQuantizedConvolution", operands, grids, Tout=tf.qint32, dimension_numbers=layout, **window
        )
        operands = [reals(2, 6, 5, 3), weights]
        op = "UniformQuantizedConvolutionHybrid"
        yield uniform_case(op, operands, [by_feature], Tout=tf.float32, dimension_numbers=layout, **window)
    operands = [codes(tf.qint8, 1, 4, 5, 5), codes(tf.qint8, 6, 2, 2, 3)]
    grids = [grid("lhs_"), grid("rhs_"), grid("output_", limits=INT32)]
    yield uniform_case(
        "UniformQuantizedConvolution", operands, grids, Tout=tf.qint32, padding="VALID", feature_group_count=2
    )


def xla() -> Iterator[Case]:
    def signed(*shape: int) -> np.ndarray:
        return codes(tf.int8, *shape)

    common: dict[str, Any] = {"precision_config": "", "preferred_element_type": tf.int32}
    for lhs, rhs, summed, batch in (
        ((5, 19), (19, 7), ([1], [0]), ([], [])), ((9, 2, 5), (2, 3, 9), ([0], [2]), ([1], [0]))
    ):
        numbers = xla_data_pb2.DotDimensionNumbers(
            lhs_contracting_dimensions=summed[0],
            rhs_contracting_dimensions=summed[1],
            lhs_batch_dimensions=batch[0],
            rhs_batch_dimensions=batch[1],
        ).SerializeToString()
        yield Case("XlaDotV2", signed(*lhs), signed(*rhs), dimension_numbers=numbers, **common)
    yield bad("XlaDotV2", signed(9, 2, 5), signed(2, 3, 8), dimension_numbers=numbers, **common)
    common["dimension_numbers"] = channels_last(xla_data_pb2.ConvolutionDimensionNumbers)
    for strides, gaps, groups in (([1, 1], [1, 1], 1), ([2, 1], [1, 2], 2)):
        window = [i32(strides), i32([[1, 1], [0, 2]]), i32(gaps), i32([2, 1]), i32(groups)]
        yield Case("XlaConvV2", signed(2, 6, 5, 4), signed(3, 2, 4 // groups, 6), *window, **common)


def cases() -> Iterator[Case]:
    for table in (conversions, ranged, uniform, convolutions, xla):
        yield from table()
