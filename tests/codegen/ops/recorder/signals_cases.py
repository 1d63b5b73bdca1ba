"""Host ops on signals and images: Fourier transforms, audio, box suppression, resampling and files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Case, bad, data, f32, i32, positive, strings


def transforms() -> Iterator[Case]:
    for suffix, lengths in (("", [6]), ("", [67]), ("", [1]), ("2D", [3, 5]), ("3D", [2, 3, 4])):
        size = int(np.prod(lengths))
        batch = [2] if size < 20 else []
        for name in ("FFT", "IFFT"):
            yield Case(name + suffix, data(*batch, *lengths, dtype=np.complex64), scale=size)
        yield Case("RFFT" + suffix, data(*batch, *(n + 1 for n in lengths)), i32(lengths), scale=size)
        yield Case("IRFFT" + suffix, data(*batch, *lengths, dtype=np.complex64), i32(lengths), scale=2)
    yield Case("RFFT", data(7, dtype=np.float64), i32([7]), Tcomplex=np.complex128, scale=7)
    yield Case("IRFFT", data(4, dtype=np.complex128), i32([7]), Treal=np.float64, scale=2)
    yield Case("RFFT", data(0, 4), i32([4]))
    yield bad("RFFT", data(3), i32([4]))
    yield bad("FFT2D", data(3, dtype=np.complex64))


def audio() -> Iterator[Case]:
    samples = data(5, 2)
    wav = tf.audio.encode_wav(samples, 8000).numpy()
    yield Case("EncodeWav", samples, i32(8000))
    for channels, frames in ((-1, -1), (1, 3), (3, 7)):
        yield Case("DecodeWav", strings(wav), desired_channels=channels, desired_samples=frames)
    for damaged in (b"RIFX" + wav[4:], wav[:-1], wav[:36], wav[:34] + b"\x08" + wav[35:]):
        yield bad("DecodeWav", strings(damaged))
    for squared in (False, True):
        yield Case("AudioSpectrogram", data(13, 2), window_size=6, stride=3, magnitude_squared=squared, scale=1)
    yield Case("AudioSpectrogram", data(3, 1), window_size=4, stride=1)
    yield Case("Mfcc", positive(1, 2, 65), i32(16000), scale=10)
    bank: dict[str, Any] = {"filterbank_channel_count": 5, "dct_coefficient_count": 5, "lower_frequency_limit": 300.0}
    yield Case("Mfcc", positive(2, 1, 17), i32(8000), scale=10, **bank)


def suppression() -> Iterator[Case]:
    boxes = f32([[0, 0, 2, 2], [2, 2, 0, 1], [0, 0, 2, 2.5], [3, 3, 4, 4], [1, 1, 1, 1], [0.5, 0.5, 1.5, 2]])
    scores = f32([0.9, 0.9, 0.8, 0.1, 0.5, 0.7])
    yield Case("NonMaxSuppression", boxes, scores, i32(9))
    for count, overlap in ((9, 0.5), (2, 0.4), (9, 0.0), (0, 0.5)):
        yield Case("NonMaxSuppressionV2", boxes, scores, i32(count), f32(overlap))
    yield Case("NonMaxSuppressionV3", boxes, scores, i32(9), f32(0.5), f32(0.5))
    yield Case("NonMaxSuppressionV3", boxes[:0], scores[:0], i32(9), f32(0.5), f32(0))
    yield Case("NonMaxSuppressionV4", boxes, scores, i32(7), f32(0.3), f32(0), pad_to_max_output_size=True)
    for sigma in (0, 0.5):
        yield Case("NonMaxSuppressionV5", boxes, scores, i32(7), f32(0.3), f32(0.2), f32(sigma))
    yield bad("NonMaxSuppressionV2", boxes, scores, i32(1), f32(2))
    yield bad("NonMaxSuppressionV2", boxes, scores[1:], i32(1), f32(0.5))
    distinct = f32(np.arange(20) * 7 % 20 / 20).reshape(2, 5, 2)
    for sets, total, pad in ((1, 4, False), (2, 9, True)):
        limits = i32(3), i32(total), f32(0.2), f32(0.1)
        yield Case("CombinedNonMaxSuppression", data(2, 5, sets, 4), distinct, *limits, pad_per_class=pad)


def resampling() -> Iterator[Case]:
    attrs: dict[str, Any]
    images = data(2, 4, 5, 2)
    boxes = f32([[0, 0, 1, 1], [0.8, 0.1, 0.2, 1.3], [-0.2, 0.3, 0.5, 0.3]])
    for method in ("bilinear", "nearest"):
        for size in ([3, 4], [1, 1]):
            attrs = {"method": method, "extrapolation_value": 9.0}
            yield Case("CropAndResize", images, boxes, i32([1, 0, 1]), i32(size), scale=2, **attrs)
    yield Case("CropAndResize", data(1, 3, 3, 1, dtype=np.uint8), boxes[:1], i32([0]), i32([2, 5]))
    yield Case("CropAndResize", images, boxes[:0], i32([]), i32([2, 2]))
    yield bad("CropAndResize", images, boxes, i32([0, 2, 0]), i32([2, 2]))
    for size in ([3, 2], [5, 7]):
        for align in (False, True):
            yield Case("ResizeArea", images[:1], i32(size), align_corners=align, scale=4)
            yield Case("ResizeBicubic", images[:1], i32(size), align_corners=align, scale=4)
        yield Case("ResizeBicubic", images[..., :1], i32(size), half_pixel_centers=True, scale=4)
    yield bad("ResizeArea", images, i32([0, 2]))
    for kernel in ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"):
        placement = i32([3, 6]), f32([0.6, 1.5]), f32([0, 1])
        for antialias in (True, False):
            yield Case(
                "ScaleAndTranslate", images[:1, ..., :1], *placement, kernel_type=kernel, antialias=antialias, scale=8
            )


def image_files() -> Iterator[Case]:
    attrs: dict[str, Any]
    pixels = np.asarray(np.arange(72) * 37 % 256, np.uint8).reshape(3, 6, 4)
    jpeg = tf.io.encode_jpeg(pixels[..., :3], optimize_size=True).numpy()
    for attrs in ({}, {"channels": 1}, {"ratio": 2}, {"dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}):
        yield Case("DecodeJpeg", strings(jpeg), **attrs)
    for dtype in (np.uint8, np.uint16, np.float32):
        yield Case("DecodeImage", strings(jpeg), dtype=dtype)
    for stored in (pixels[:1, :2, :1], pixels[:1, :2, :3], pixels[:1, :2], pixels[:1, :2].astype(np.uint16) * 251):
        png = tf.io.encode_png(stored).numpy()
        for channels in (0, 1, 3, 4):
            yield Case("DecodePng", strings(png), channels=channels)
        yield Case("DecodeImage", strings(png), dtype=np.float32)
    yield Case("DecodePng", strings(jpeg))
    for damaged in (jpeg[:-30], jpeg[:40], png[:-20], b"text"):
        yield bad("DecodeImage", strings(damaged))


def cases() -> Iterator[Case]:
    for family in (transforms, audio, suppression, resampling, image_files):
        yield from family()
