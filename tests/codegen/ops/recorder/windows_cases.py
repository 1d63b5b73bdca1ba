"""Convolutions, pooling and patches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import BF16, INF, NAN, Case, bad, data, f32, i32, positive

UNIT: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": "SAME"}
PADDINGS: list[dict[str, Any]] = [
    UNIT,
    {"strides": [1, 2, 2, 1], "padding": "SAME"},
    {"strides": [1, 2, 2, 1], "padding": "VALID"},
    {"strides": [1, 1, 1, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 0, 1, 0, 0]},
]


def with_gradients(op: str, version: str, x: np.ndarray, w: np.ndarray, **attrs: Any) -> Iterator[Case]:
    dy = data(*getattr(tf.raw_ops, op)(input=x, filter=w, **attrs).shape, dtype=x.dtype)
    yield Case(op, x, w, **attrs)
    yield Case(f"{op}BackpropInput{version}", i32(x.shape), w, dy, **attrs)
    yield Case(f"{op}BackpropFilter{version}", x, i32(w.shape), dy, **attrs)


def convolution_cases() -> Iterator[Case]:
    for attrs in PADDINGS:
        yield from with_gradients("Conv2D", "", data(2, 5, 4, 3), data(3, 2, 3, 2), **attrs)
        yield from with_gradients("DepthwiseConv2dNative", "", data(1, 5, 4, 3), data(3, 2, 3, 2), **attrs)
    yield from with_gradients("Conv2D", "", data(1, 4, 7, 2), data(1, 1, 2, 3), strides=[1, 2, 3, 1], padding="SAME")
    yield from with_gradients("Conv2D", "", data(0, 4, 4, 2), data(2, 2, 2, 3), **UNIT)
    yield from with_gradients(
        "Conv2D", "", data(1, 3, 3, 2, dtype=np.float64), data(2, 2, 2, 3, dtype=np.float64), **UNIT
    )
    yield from with_gradients("DepthwiseConv2dNative", "", data(1, 3, 3, 11), data(3, 3, 11, 1), **UNIT)
    for padding, strides in (("SAME", [1, 2, 1, 2, 1]), ("VALID", [1] * 5)):
        yield from with_gradients(
            "Conv3D", "V2", data(1, 3, 4, 3, 2), data(2, 3, 1, 2, 2), strides=strides, padding=padding
        )

    x, w = data(1, 5, 6, 4), data(2, 3, 4, 3)
    yield Case("Conv2D", x, w, dilations=[1, 3, 2, 1], **UNIT)
    yield Case(
        "DepthwiseConv2dNative",
        x,
        w[..., :1],
        dilations=[1, 2, 2, 1],
        like=lambda x, w: tf.nn.depthwise_conv2d(x, w, dilations=[2, 2], **UNIT),
        **UNIT,
    )
    yield Case("Conv2D", x, data(2, 2, 2, 6), **UNIT)
    yield Case("Conv2D", x, data(6, 3, 4, 1), strides=[1, 1, 1, 1], padding="VALID")
    yield Case("Conv2D", f32([1, INF, 1, 1, NAN]).reshape(1, 1, 5, 1), f32([1, 0]).reshape(1, 2, 1, 1), **UNIT)
    for dtype in (np.float16, BF16, np.int32):
        yield Case("Conv2D", data(1, 3, 3, 2, dtype=dtype), data(2, 2, 2, 2, dtype=dtype), scale=4, **UNIT)
    yield Case(
        "Conv2D",
        *(data(2, 4, 5, 3), w),
        strides=[1, 1, 2, 1],
        padding="SAME",
        data_format="NCHW",
        like=lambda x, w: tf.transpose(tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), w, [2, 1], "SAME"), [0, 3, 1, 2]),
    )
    yield Case("Conv2DBackpropInput", i32([3, 4]), w, data(1, 3, 4, 3), **UNIT)
    yield bad("Conv2D", x, data(2, 2, 3, 1), **UNIT)
    yield bad("Conv2D", x[0], w, **UNIT)
    yield bad("Conv2D", x, data(0, 2, 4, 1), **UNIT)
    yield bad("Conv2D", x, data(7, 3, 4, 1), strides=[1, 1, 1, 1], padding="VALID")
    for strides in ([2, 1, 1, 1], [1, 0, 1, 1], [1, 1, 1]):
        yield bad("Conv2D", x, w, strides=strides, padding="SAME")
    yield bad("DepthwiseConv2dNative", x, data(2, 2, 2, 1), **UNIT)
    yield bad("Conv2DBackpropInput", i32(x.shape), w, data(1, 4, 6, 3), **UNIT)
    yield bad("Conv2DBackpropFilter", x, i32(w.shape), data(1, 5, 6, 2), **UNIT)

    for fused, arguments in (
        (["BiasAdd", "Relu"], [data(3)]),
        (["FusedBatchNorm", "Relu6"], [data(3), data(3), data(3), positive(3)]),
    ):
        yield Case("_FusedConv2D", x, w, arguments, [], num_args=len(arguments), fused_ops=fused, scale=16, **UNIT)
    yield Case(
        "_FusedDepthwiseConv2dNative",
        *(x, w[..., :1], [data(4)]),
        fused_ops=["BiasAdd", "Relu6"],
        like=lambda x, w, bias: tf.nn.relu6(tf.nn.depthwise_conv2d(x, w, **UNIT) + bias),
        **UNIT,
    )


def pools(x: np.ndarray, suffix: str, **attrs: Any) -> Iterator[Case]:
    y = getattr(tf.raw_ops, "MaxPool" + suffix)(input=tf.constant(x), **attrs).numpy()
    yield Case("MaxPool" + suffix, x, **attrs)
    yield Case(f"MaxPool{suffix}Grad", x, y, data(*y.shape, dtype=x.dtype), **attrs)
    if attrs["padding"] != "EXPLICIT":
        yield Case("AvgPool" + suffix, x, scale=1, **attrs)
        yield Case(f"AvgPool{suffix}Grad", i32(x.shape), data(*y.shape, dtype=x.dtype), scale=1, **attrs)


def pooling_cases() -> Iterator[Case]:
    for attrs in PADDINGS:
        yield from pools(data(2, 5, 4, 3), "", ksize=[1, 3, 2, 1], **attrs)
    halve: dict[str, Any] = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
    yield from pools(np.round(data(1, 4, 5, 9)), "", **halve)
    yield from pools(data(1, 4, 4, 2, dtype=np.float16), "", **halve)
    yield from pools(data(0, 4, 4, 2), "", **halve)
    yield from pools(data(1, 7, 5, 1), "", ksize=[1, 2, 5, 1], strides=[1, 3, 1, 1], padding="VALID")
    yield from pools(data(1, 3, 4, 3, 2), "3D", ksize=[1, 2, 3, 2, 1], strides=[1, 1, 2, 2, 1], padding="SAME")
    # Windows that are too wide to spell out: with few positions, with many, and with ties.
    yield from pools(data(1, 3, 21, 2), "", ksize=[1, 1, 20, 1], strides=[1, 1, 1, 1], padding="VALID")
    yield from pools(np.round(data(1, 11, 12, 1)), "", ksize=[1, 10, 3, 1], strides=[1, 1, 1, 1], padding="SAME")
    yield from pools(data(2, 2, 37, 1), "", ksize=[1, 2, 19, 1], strides=[1, 1, 2, 1], padding="SAME")
    yield from pools(data(1, 1, 21, 1), "", ksize=[1, 1, 12, 1], strides=[1, 1, 1, 1], padding="VALID")
    yield from pools(data(1, 2, 6, 3, 1), "3D", ksize=[1, 2, 5, 3, 1], strides=[1] * 5, padding="SAME")
    for channels in (1, 16):
        special = np.repeat(f32([1, NAN, 2, NAN, -INF, -INF, INF, 0]).reshape(1, 1, 8, 1), channels, axis=3)
        yield Case("MaxPool", special, ksize=[1, 1, 2, 1], strides=[1, 1, 1, 1], padding="VALID")
    special = f32([NAN, 1, NAN, 2, NAN, NAN, -INF, -INF, NAN, INF]).reshape(1, 1, 10, 1)
    for padding in ("VALID", "SAME"):
        triples: dict[str, Any] = {"ksize": [1, 1, 3, 1], "strides": [1, 1, 1, 1], "padding": padding}
        pooled = tf.raw_ops.MaxPool(input=special, **triples).numpy()
        yield Case("MaxPoolGrad", special, pooled, np.ones_like(pooled), **triples)
        yield Case("MaxPoolWithArgmax", special, **triples)
    x = data(1, 4, 4, 4)
    yield Case("MaxPool", x.astype(np.int8), **halve)
    yield Case("MaxPool", x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID")
    for attrs in PADDINGS[:3]:
        for batch in (False, True):
            yield Case("MaxPoolWithArgmax", data(2, 5, 4, 3), ksize=[1, 3, 2, 1], include_batch_in_index=batch, **attrs)
        yield Case("Dilation2D", data(1, 5, 4, 3), data(2, 3, 3), rates=[1, 2, 1, 1], **attrs)
    window = i32([1, 2, 2, 1])
    yield Case("MaxPoolV2", x, window, window, padding="SAME")
    yield Case(
        "MaxPoolGradV2", x, tf.nn.max_pool2d(x, **halve).numpy(), data(1, 2, 2, 4), window, window, padding="SAME"
    )
    for op in ("MaxPool", "AvgPool"):
        yield bad(op, x, ksize=[2, 1, 1, 1], **UNIT)
        yield bad(op, x, ksize=[1, 0, 1, 1], **UNIT)
        yield bad(op, x[0], **halve)
        yield bad(op, x, ksize=[1, 6, 1, 1], strides=[1, 1, 1, 1], padding="VALID")
    yield bad("MaxPoolGrad", x, data(1, 2, 2, 4), data(1, 2, 1, 4), **halve)
    for padding, strides, rates in (("SAME", 2, 1), ("VALID", 1, 2), ("SAME", 3, 2)):
        yield Case(
            "ExtractImagePatches",
            data(1, 5, 6, 2),
            ksizes=[1, 2, 3, 1],
            strides=[1, strides, strides, 1],
            rates=[1, rates, rates, 1],
            padding=padding,
        )


def far_reaching_cases() -> Iterator[Case]:
    """Windows most of whose taps never meet the image."""
    x, w = data(1, 3, 4, 2), data(3, 2, 2, 1)
    for stride in (1, 2):
        yield from pools(x, "", ksize=[1, 9, 12, 1], strides=[1, stride, 1, 1], padding="SAME")
    yield Case("Conv2D", x, w, dilations=[1, 50, 31, 1], **UNIT)
    for top, bottom in ((0, 100), (2, 97), (48, 51), (51, 52), (99, 0), (102, 1), (25, 75)):
        padding: dict[str, Any] = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, top, bottom, 1, 0, 0, 0]}
        yield Case("Conv2D", x, w, dilations=[1, 50, 1, 1], strides=[1, 1, 1, 1], **padding)
    yield Case("ExtractImagePatches", x, ksizes=[1, 3, 2, 1], rates=[1, 40, 40, 1], **UNIT)


def cases() -> Iterator[Case]:
    yield from convolution_cases()
    yield from pooling_cases()
    yield from far_reaching_cases()
