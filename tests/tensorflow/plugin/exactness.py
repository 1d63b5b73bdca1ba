"""Where TensorFlow has one right answer or one error, Frit has the same."""

import functools
import unittest
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from behaviour import RANDOM, PluginCase, assert_close, normal, without_frit

LEVELS = np.arange(256, dtype=np.float32)


def whole(*shape: int) -> np.ndarray:
    return RANDOM.integers(-3, 4, shape).astype(np.float32)


class ExactnessTest(PluginCase):
    def assert_identical(self, formula: Callable[..., Any], *values: Any) -> None:
        arguments = [tf.constant(value) for value in values]
        with self.launching():
            actual = tf.function(formula)(*arguments)
        with without_frit(), self.launching(0):
            expected = tf.function(formula)(*arguments)
        for got, want in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
            np.testing.assert_array_equal(got, want)

    def test_convolutions_of_whole_numbers_and_their_gradients(self) -> None:
        def count(image: tf.Tensor, fed: tf.Tensor) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                tape.watch([image, fed])
                sums = tf.nn.conv2d(image, fed, 1, "SAME")
                total = tf.reduce_sum(sums * image)
            return [sums, tf.nn.conv2d(image, stored, 1, "SAME") >= 2, *tape.gradient(total, [image, fed])]

        stored = tf.Variable(whole(3, 3, 32, 32) / 4)
        self.assert_identical(count, whole(2, 40, 40, 32), whole(3, 3, 32, 32))

    def test_lopsided_complex_products(self) -> None:
        def products(matrix: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> list[tf.Tensor]:
            return [
                matrix @ columns,
                rows @ matrix,
                tf.math.angle(tf.matmul(0 * matrix - 1, 0 * rows + 1, adjoint_a=True, transpose_b=True)) > 0,
                tf.matmul(matrix, rows, adjoint_a=True, transpose_b=True),
                tf.matmul(rows, columns[:, :3] * tf.ones([1, 50], rows.dtype), adjoint_a=True),
                tf.einsum("bki,bkj->bji", rows, rows),
                tf.einsum("bki,bkj->ijb", rows, rows),
                tf.matmul(matrix, rows, transpose_a=True, transpose_b=True),
                tf.matmul(columns, matrix, adjoint_a=True, adjoint_b=True),
                tf.einsum("...ij,...kj->...ki", tf.linalg.matrix_transpose(matrix), rows),
                tf.einsum("bij,bkj->ikj", matrix, tf.linalg.matrix_transpose(columns)),
            ]

        for dtype in (np.complex64, np.complex128):
            shapes = [(2, 41, 67), (2, 3, 41), (2, 67, 1)]
            self.assert_identical(products, *((whole(*shape) + 1j * whole(*shape)).astype(dtype) for shape in shapes))

    def test_gradients_of_a_large_mirrored_border_and_a_shrunken_image(self) -> None:
        for mode in ("REFLECT", "SYMMETRIC"):
            for paddings in ([[0, 0], [1, 1], [3, 2], [0, 0]], [[1, 0], [0, 4], [20, 20], [0, 1]]):
                fold = functools.partial(tf.raw_ops.MirrorPadGrad, paddings=paddings, mode=mode)
                self.assert_identical(lambda x, fold=fold: fold(input=x * 2), whole(4, 70, 81, 3))
        for options in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            for size in ([20, 45], [21, 14], [97, 1000]):
                spread = functools.partial(tf.raw_ops.ResizeNearestNeighborGrad, size=size, **options)
                self.assert_identical(lambda x, spread=spread: 1 / spread(grads=-x), whole(2, 16, 13, 3))

    def test_a_long_cumulative_logsumexp(self) -> None:
        x = RANDOM.normal(0, 30, (131, 517))
        x[:5, :7] = -np.inf
        for axis, exclusive, reverse in [(0, False, False), (1, True, False), (1, False, True)]:
            scan = functools.partial(tf.math.cumulative_logsumexp, axis=axis, exclusive=exclusive, reverse=reverse)
            with self.launching():
                actual = tf.function(lambda x, scan=scan: scan(x * 2))(x)
            np.testing.assert_allclose(actual, scan(x * 2), rtol=1e-12, atol=1e-12)

    def test_a_scale_after_a_product(self) -> None:
        weights = tf.Variable(np.abs(whole(49, 20)))
        self.assert_identical(lambda x: tf.floor(x @ weights / 49), np.abs(whole(30, 1)) + np.zeros(49, np.float32))
        self.assert_identical(lambda x: (x @ weights + 3) * 0.1 - 1, whole(30, 49))

    def test_quotients_and_products_are_rounded_one_by_one(self) -> None:
        self.assert_identical(lambda x: x / 127.5 - 1, LEVELS)
        self.assert_identical(lambda x: x * (1 / 255) - 1, LEVELS)
        self.assert_identical(lambda x: tf.math.is_nan(tf.asin(1 - x / 127.5)), LEVELS)
        self.assert_identical(lambda x: tf.math.is_finite(tf.math.log(1 - x * (1 / 255))), LEVELS)

    def test_the_mean_of_equal_values(self) -> None:
        for count in (41, 47, 83):
            self.assert_identical(lambda x: tf.reduce_mean(tf.tanh(x * 50), 1), np.ones([3, count], np.float32))

    def test_powers_that_floats_can_hold(self) -> None:
        for dtype in (np.float32, np.float64):
            bases, exponents = np.meshgrid(np.arange(1, 11, dtype=dtype), np.arange(8, dtype=dtype))
            with self.launching():
                powers = tf.function(lambda x, n: tf.pow(x + 0, n) * 2)(bases, exponents)
            np.testing.assert_array_equal(powers, 2 * bases.astype(np.int64) ** exponents.astype(np.int64))
            self.assert_identical(lambda x: (x + 1) ** -2, np.array([9, 99], dtype))

    def test_the_number_of_bits_in_a_power_of_two(self) -> None:
        def bits(n: tf.Tensor, two: tf.Tensor) -> tf.Tensor:
            return tf.math.ceil(tf.math.log(n) / tf.math.log(two))

        for dtype in (np.float32, np.float64):
            powers = (2 ** np.arange(31)).astype(dtype)
            logs = np.log(powers.astype(np.longdouble)).astype(dtype)
            with self.launching():
                np.testing.assert_array_equal(tf.function(bits)(powers, dtype(2)), np.ceil(logs / logs[1]))

    def test_narrow_casts_saturate(self) -> None:
        values = np.tile(np.array([-70000, -200, -1.5, 0.9, 200, 300, 70000, np.nan], np.float32), 64)
        self.assert_identical(lambda x: [tf.cast(x * 2, to) for to in (tf.uint8, tf.int8, tf.uint16, tf.int16)], values)

    def test_complex_functions_far_out(self) -> None:
        parts = np.array([0, 0.5, -3, 50, -88.9, 89.1, 1e20, -3e38, np.inf, np.nan], np.float32)
        grid = (np.zeros([10, 10], np.complex64) + parts[:, None]).copy()
        grid.imag = parts
        for function in (tf.sigmoid, tf.exp, tf.sinh, tf.tanh, tf.sqrt, tf.math.log, tf.math.reciprocal):
            with self.subTest(function.__name__):
                actual, expected = tf.function(lambda z, f=function: -f(-z))(grid), -function(-tf.constant(grid))
                np.testing.assert_array_equal(np.isfinite(actual), np.isfinite(expected))


class RefusalTest(PluginCase):
    def test_what_tensorflow_refuses_stays_refused(self) -> None:
        image, weights = tf.constant(normal(1, 4, 4, 4)), tf.constant(normal(2, 2, 4, 4))
        for formula in (
            lambda x: tf.nn.avg_pool2d(x, 2, 2, "VALID", data_format="NCHW"),
            lambda x: tf.nn.conv2d(x, weights, 1, "SAME", data_format="NCHW"),
            lambda x: tf.nn.conv3d(x[None], weights[None], [1] * 5, "SAME", dilations=[1, 2, 2, 2, 1]),
            lambda x: tf.nn.depthwise_conv2d(x, weights, [1, 1, 2, 1], "SAME"),
            lambda x: tf.nn.max_pool2d(x, [1, 2, 2, 2], [1, 2, 2, 2], "SAME"),
            lambda x: tf.pad(tf.reshape(x, [2] * 6), [[1, 0]] * 6, "REFLECT"),
            lambda x: tf.reshape(x, [2] * 6) * tf.reshape(x[0, 0, :2], [2, 1] * 3),
        ):
            try:
                expected = formula(image + 1) * 2
            except tf.errors.OpError as error:
                with self.assertRaises(type(error)):
                    tf.function(lambda x, f=formula: f(x + 1) * 2)(image)
            else:
                assert_close(tf.function(lambda x, f=formula: f(x + 1) * 2)(image), expected)

    def test_an_internal_error_is_tensorflows_own(self) -> None:
        with self.assertRaisesRegex(tf.errors.InternalError, "Unexpected error in binary operator"):
            tf.function(lambda a, b: tf.truncatemod(a, b) * 2)(tf.constant([5]), tf.constant([0]))

    def test_seeded_classes_of_a_large_batch(self) -> None:
        def draw(logits: tf.Tensor) -> tf.Tensor:
            return tf.random.stateless_categorical(logits / 2 + 1, 3, [7, 8]) + 1

        logits = tf.constant(normal(3000, 40))
        np.testing.assert_array_equal(tf.function(draw)(logits), draw(logits))


class RemapperTest(PluginCase):
    def test_what_it_fuses_is_one_launch(self) -> None:
        def block(x: tf.Tensor) -> tf.Tensor:
            x = tf.nn.leaky_relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias) + x)
            x = tf.nn.relu6(tf.nn.bias_add(tf.nn.depthwise_conv2d(x, kernel[..., :1], [1] * 4, "SAME"), bias))
            x = tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "VALID"), bias)
            mean, variance = tf.nn.moments(x * tf.sigmoid(x), [1, 2], keepdims=True)
            x = tf.reshape(tf.nn.batch_normalization(x, mean, variance, bias, bias, 1e-3), [-1, 8])
            for approximate in (False, True):
                x = tf.nn.gelu(tf.nn.bias_add(x @ kernel[0, 0], bias), approximate)
            x = tf.reshape(x * tf.tanh(tf.nn.softplus(x)), [2, 2, 4, 4])
            return tf.matmul(x, x, transpose_b=True) * 0.5 + x[:, :1]

        kernel, bias, x = tf.Variable(normal(3, 3, 8, 8) / 8), tf.Variable(normal(8)), normal(2, 4, 4, 8)
        with self.launching(1):
            assert_close(tf.function(block)(x), block(tf.constant(x)))


if __name__ == "__main__":
    unittest.main()
