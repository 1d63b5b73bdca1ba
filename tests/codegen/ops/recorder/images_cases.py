"""Resizing, colours and simulated quantisation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import INF, Case, bad, data, f32, i32, positive

GRIDS: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def resize_cases() -> Iterator[Case]:
    for grid in GRIDS:
        for size in ([5, 7], [2, 1], [3, 4]):
            x, dy = data(1, 3, 4, 2), data(1, *size, 2)
            yield Case("ResizeBilinear", x, i32(size), scale=2, **grid)
            yield Case("ResizeNearestNeighbor", x, i32(size), **grid)
            yield Case("ResizeBilinearGrad", dy, x, scale=4, **grid)
            yield Case("ResizeNearestNeighborGrad", dy, i32([3, 4]), **grid)
        yield Case("ResizeBilinearGrad", data(2, 3, 2, 2), data(2, 9, 11, 2), scale=4, **grid)
        yield Case("ResizeNearestNeighborGrad", data(1, 6, 12, 2), i32([3, 4]), **grid)
    for op in ("ResizeBilinear", "ResizeNearestNeighbor"):
        yield Case(op, data(2, 2, 3, 3, dtype=np.uint8), i32([3, 5]), scale=16)
        yield Case(op, data(0, 2, 2, 1), i32([3, 3]))
        yield bad(op, data(1, 2, 2, 1), i32([0, 3]))
        yield bad(op, data(1, 0, 2, 1), i32([3, 3]))
        yield bad(op, data(2, 2, 1), i32([3, 3]))
        yield bad(op, data(1, 2, 2, 1), i32([3, 3]), align_corners=True, half_pixel_centers=True)


def warp_cases() -> Iterator[Case]:
    op = "ImageProjectiveTransformV3"
    transforms = f32([[0.8, -0.6, 1.3, 0.6, 0.8, -2.1, 0, 0], [3.5, 0.25, -9, -0.5, 4.25, -7.5, 0.125, -0.25]])
    for interpolation in ("NEAREST", "BILINEAR"):
        for fill_mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST"):
            how: dict[str, Any] = {"interpolation": interpolation, "fill_mode": fill_mode, "scale": 4}
            yield Case(op, data(2, 4, 5, 2), transforms, i32([6, 7]), f32(0.5), **how)
            yield Case(op, data(2, 1, 3, 1), transforms[:1], i32([3, 2]), f32(-1), **how)
        yield Case("ImageProjectiveTransformV2", data(2, 3, 3, 3), transforms, i32([3, 3]),
                   interpolation=interpolation, scale=4)
    how = {"interpolation": "NEAREST"}
    yield Case(op, data(1, 3, 4, 3, dtype=np.uint8), transforms[:1], i32([3, 4]), f32(7), **how)
    yield Case(op, data(0, 3, 4, 1), transforms[:1], i32([3, 4]), f32(0), **how)
    yield bad(op, data(3, 3, 4, 1), transforms, i32([3, 4]), f32(0), **how)
    yield bad(op, data(2, 3, 4, 1), transforms, i32([0, 4]), f32(0), **how)
    yield bad(op, data(2, 3, 4, 1), transforms[:, :6], i32([3, 4]), f32(0), **how)


def color_cases() -> Iterator[Case]:
    image = np.abs(data(3, 7, 3)) / 2
    image[0, :3] = [[0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0]]
    for op in ("RGBToHSV", "HSVToRGB"):
        yield Case(op, image, scale=1)
        yield bad(op, data(2, 2))
    yield Case("RGBToHSV", data(9, 3), scale=1)
    for amount in (0.3, -0.45):
        yield Case("AdjustHue", image, f32(amount), ulps=8, scale=1)
        yield Case("AdjustSaturation", image, f32(1 + 2 * amount), ulps=8, scale=1)
    yield Case("AdjustHue", data(2, 3, 3), f32(0.2), ulps=8, scale=4)
    yield Case("AdjustContrastv2", data(2, 3, 4, 2), f32(1.5), scale=2)
    yield bad("AdjustHue", data(2, 3), f32(0))
    yield bad("AdjustContrastv2", image, data(1))


def quantization_cases() -> Iterator[Case]:
    name = "FakeQuantWithMinMax"
    x = np.concatenate([data(5, 3), f32([[INF, -INF, 0]])])
    for low, high, bits, narrow in ((-1.1, 0.9, 8, False), (0.3, 1.6, 3, True), (-1.5, -0.25, 4, False)):
        attrs: dict[str, Any] = {"num_bits": bits, "narrow_range": narrow}
        yield Case(name + "Args", x, min=low, max=high, **attrs)
        yield Case(name + "ArgsGradient", data(6, 3), x, min=low, max=high, **attrs)
        yield Case(name + "Vars", x, f32(low), f32(high), **attrs)
        yield Case(name + "VarsGradient", data(6, 3), x, f32(low), f32(high), **attrs)
    yield Case(name + "Vars", data(3), f32(0), f32(0))
    yield Case(name + "VarsGradient", data(3), data(3), f32(0), f32(0))
    lows, highs = -positive(3) * f32([1.1, 1.1, 0]), positive(3) * f32([1, 1, 0])
    yield Case(name + "VarsPerChannel", x, lows, highs, num_bits=5)
    yield Case(name + "VarsPerChannelGradient", data(6, 3), x, lows, highs, num_bits=5)
    name_v = "QuantizeAndDequantizeV"
    for signed in (False, True):
        yield Case(name_v + "2", data(5, 3), f32(0), f32(0), signed_input=signed, num_bits=5)
        yield Case(name_v + "3", x, f32(-1.1), f32(0.7), i32(4), signed_input=signed, narrow_range=True)
        yield Case(name_v + "4", data(5, 3), lows, highs, signed_input=signed, axis=1)
    yield Case(name_v + "4", data(3, 5), f32(0), f32(0), axis=0)
    yield Case(name_v + "2", data(19), f32(-2), f32(1), num_bits=4, range_given=True, round_mode="HALF_UP")
    yield bad(name_v + "2", x, f32(1), f32(0), range_given=True)
    yield bad(name + "Args", x, min=1, max=1)
    yield bad(name + "Args", x, num_bits=1)
    yield bad(name + "VarsPerChannel", x, lows[:2], highs[:2])


def cases() -> Iterator[Case]:
    yield from resize_cases()
    yield from warp_cases()
    yield from color_cases()
    yield from quantization_cases()
