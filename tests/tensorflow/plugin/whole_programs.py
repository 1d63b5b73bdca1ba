"""What makes whole programs fast under default flags: few launches, few compilations, and none in vain."""

import contextlib
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import frit
import keras
import numpy as np
import tensorflow as tf
from behaviour import RANDOM, PluginCase, assert_close, normal, without_frit
from keras import layers


@contextlib.contextmanager
def counted() -> Iterator[dict[str, float]]:
    before = frit.stats()
    change: dict[str, float] = {}
    yield change
    change.update({name: count - before[name] for name, count in frit.stats().items()})


def standardized(x: tf.Tensor) -> tf.Tensor:
    centred = x - tf.reduce_mean(x, 0)
    return tf.nn.softmax(tf.tanh(centred * tf.math.rsqrt(tf.reduce_mean(centred * centred, 0) + 1e-3)))


class PayoffTest(PluginCase):
    def test_what_would_not_repay_a_launch_stays_tensorflows(self) -> None:
        with self.launching(0):
            doubled = tf.data.Dataset.range(5).map(lambda i: i * 2 + 1)
            self.assertEqual(list(doubled.as_numpy_iterator()), [1, 3, 5, 7, 9])
            x = normal(512, 512)
            views = tf.function(lambda x: tf.expand_dims(tf.reshape(x, [-1, 64])[2:], 0))
            assert_close(views(x), x.reshape(1, -1, 64)[:, 2:])

    def test_nor_would_a_window_that_slides(self) -> None:
        x = normal(60, 4)
        with self.launching(0):
            windows = keras.utils.timeseries_dataset_from_array(x, None, 8, batch_size=None)
            assert_close(list(windows), [x[start : start + 8] for start in range(53)])

    def test_two_passes_over_much_data_do(self) -> None:
        x = normal(512, 512)
        with self.launching(1):
            assert_close(tf.function(lambda x: tf.tanh(x) * x)(x), np.tanh(x) * x)


class ShapesTest(PluginCase):
    def test_most_new_shapes_are_only_filled_in(self) -> None:
        step = tf.function(standardized, input_signature=[tf.TensorSpec([None, 24])])
        with counted() as counts, self.launching(200):
            for rows in RANDOM.permutation(200) + 20:
                x = normal(rows, 24)
                assert_close(step(x), standardized(x))
        self.assertEqual(counts["plans"], 200)
        self.assertGreater(counts["plans_from_families"], 170)

    def test_pictures_of_any_size_need_few_compilations(self) -> None:
        def letterbox(picture: tf.Tensor) -> tf.Tensor:
            boxed = tf.image.resize_with_pad(tf.image.convert_image_dtype(picture, tf.float32), 64, 64)
            return tf.image.adjust_saturation(boxed, 1.2)

        step = tf.function(letterbox, input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)])
        with counted() as counts, self.launching():
            for rows, columns in RANDOM.integers(40, 200, (100, 2)):
                picture = RANDOM.integers(0, 256, (rows, columns, 3), np.uint8)
                assert_close(step(picture), letterbox(picture))
        self.assertLess(counts["plans"] - counts["plans_from_families"], 25)

    def test_a_new_iterator_finds_the_last_ones_plans(self) -> None:
        batches = normal(4, 64, 32)
        data = tf.data.Dataset.from_tensor_slices(batches).map(standardized)
        for plans in (1, 0, 0):
            with counted() as counts, self.launching(4):
                assert_close(list(data), [standardized(batch) for batch in batches])
            self.assertEqual(counts["plans"], plans)


class XlaCallsTest(PluginCase):
    """An eager call of a `jit_compile` function never reaches Frit, and so is the oracle."""

    def test_grouped_convolutions_and_their_gradients_join_the_launch(self) -> None:
        model = keras.Sequential(
            [
                keras.Input((12, 12, 8)),
                layers.Conv2D(16, 3, groups=4, activation="tanh"),
                layers.Conv2D(16, 5, groups=16),
            ]
        )

        def step(x: tf.Tensor) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(x)))
            return [loss, *tape.gradient(loss, model.trainable_weights)]

        traced, x = tf.function(step), tf.constant(normal(4, 12, 12, 8))
        for _ in range(2):
            with self.launching(1):
                assert_close(traced(x), step(x))
            for weight in model.trainable_weights:
                weight.assign(weight * 2)

    def test_a_call_in_a_loop_is_compiled_with_it(self) -> None:
        weights = tf.Variable(normal(64, 64) / 8)
        inner = tf.function(lambda x: tf.tanh(x @ weights), jit_compile=True)

        def repeated(x: tf.Tensor, turns: tf.Tensor) -> tf.Tensor:
            return tf.while_loop(lambda i, _: i < turns, lambda i, x: (i + 1, inner(x) * 2), (0, x))[1]

        x, turns = tf.constant(normal(32, 64)), tf.constant(3)
        with self.launching(1):
            assert_close(tf.function(repeated)(x, turns), repeated(x, turns))

    def test_what_xla_does_differently_stays_its_own(self) -> None:
        counter = tf.Variable(0.0)
        x = tf.constant(normal(256, 256))
        for body in (
            lambda x: x + tf.random.stateless_normal(x.shape, [1, 2]),
            lambda x: tf.gather(x, tf.cast(x[0] * 1000, tf.int32)),
            lambda x: x + counter.assign(x[0, 0]),
        ):
            inner = tf.function(body, jit_compile=True)

            def outer(x: tf.Tensor, inner: Any = inner) -> tf.Tensor:
                return tf.tanh(inner(x * 2 + 1)) * 3

            with self.launching(2):
                assert_close(tf.function(outer)(x), outer(x))

    def test_a_launch_that_declines_still_calls_xla(self) -> None:
        inner = tf.function(
            lambda x, w: tf.raw_ops.Conv2DBackpropInput(
                input_sizes=[2, 9, 9, 8], filter=w, out_backprop=x, strides=[1] * 4, padding="SAME"
            ),
            jit_compile=True,
        )
        x, w = tf.constant(normal(2, 9, 9, 8)), tf.constant(normal(3, 3, 2, 8))
        pick = tf.function(lambda x, w, i: tf.gather(tf.tanh(inner(x, w)), i) * 2)
        with self.launching(1):
            assert_close(pick(x, w, tf.constant(1)), tf.tanh(inner(x, w))[1] * 2)
        # TensorFlow's own kernel would have refused the groups before that.
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"7 is not in \[0, 2\)"):
            pick(x, w, tf.constant(7))


class RandomOpsTest(PluginCase):
    def test_a_training_step_draws_tensorflows_numbers_in_its_launch(self) -> None:
        def run() -> list[Any]:
            tf.random.set_seed(5)
            total = tf.Variable(0.0)

            @tf.function(input_signature=[tf.TensorSpec([None, 64]), tf.TensorSpec([], tf.int32)])
            def step(x: tf.Tensor, row: tf.Tensor) -> list[tf.Tensor]:
                x = tf.nn.dropout(tf.tanh(x), 0.25)
                x += tf.random.normal(tf.shape(x)) + tf.random.truncated_normal(tf.shape(x * 2), seed=2)
                whole = tf.random.uniform(tf.shape(x), -5, 1000, tf.int64)
                wide = tf.random.uniform([7], dtype=tf.float64)
                # The row is taken only after all have been drawn, so a bad one still moves them on.
                last = x + tf.cast(whole, tf.float32) + tf.cast(wide[0], tf.float32)
                total.assign_add(tf.gather(last, row)[0])
                return [x, whole, wide]

            results = [step(tf.ones([rows, 64]), 0) for rows in (3, 50, 3, 9)]
            with self.assertRaises(tf.errors.InvalidArgumentError):
                step(tf.ones([4, 64]), 9)
            return [*results, step(tf.ones([5, 64]), 0), total]

        with without_frit():
            expected = run()
        for _ in range(2):
            with counted() as counts:
                assert_close(run(), expected)
            self.assertEqual((counts["clusters"], counts["fallback_runs"]), (1, 1))

    def test_unseeded_steps_differ(self) -> None:
        tf.random.set_seed(None)
        total = tf.Variable(tf.zeros([4096]))
        steps = [
            tf.function(lambda: total.assign_add(tf.random.uniform([4096])) * 0 + tf.random.uniform([4096]))
            for _ in range(2)
        ]
        with self.launching(4):
            self.assertEqual(len({step().numpy().tobytes() for step in steps * 2}), 4)


class SolversTest(PluginCase):
    def test_small_matrices_do_not_split_a_loop(self) -> None:
        def smooth(steps: tf.Tensor) -> tf.Tensor:
            def update(state: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
                spread = tf.matmul(noise, noise, transpose_b=True) + 5 * tf.eye(5)
                solved = tf.linalg.cholesky_solve(tf.linalg.cholesky(spread), state)
                return solved + tf.linalg.solve(noise + 6 * tf.eye(5)[::-1], state) + tf.linalg.inv(spread)[:, :2]

            return tf.scan(update, steps, tf.ones([5, 2]))

        steps = normal(200, 5, 5)
        with self.launching(1):
            assert_close(tf.function(smooth)(steps), smooth(tf.constant(steps)))

    def test_tensorflow_decides_what_is_singular(self) -> None:
        invert = tf.function(lambda x: tf.linalg.inv(tf.abs(x) * 2) + 1)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "not invertible"):
            invert(tf.ones([500, 3, 3]))
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "not invertible"):
            invert(tf.fill([500, 3, 3], np.nan))

    def test_large_matrices_stay_tensorflows(self) -> None:
        x = normal(64, 64)
        with self.launching(2):
            tf.function(lambda x: tf.tanh(tf.linalg.cholesky(tf.tanh(x) * 0.1 + 9 * tf.eye(64))) * x)(x)


class LoopsTest(PluginCase):
    def check(self, function: Callable[[tf.Tensor], Any], spec: tf.TensorSpec, *arguments: np.ndarray) -> None:
        """Its loops are inside launches, so that there are fewer of those than turns."""
        traced = tf.function(function, input_signature=[spec])
        for argument in arguments:
            with counted() as counts, self.launching():
                assert_close(traced(argument), function(tf.constant(argument)))
            self.assertLess(counts["launches"], 8)

    def gradients_of(self, model: keras.Model) -> Callable[[tf.Tensor], Any]:
        def gradients(x: tf.Tensor) -> Any:
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(x)))
            return [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, model.trainable_weights)]

        return gradients

    def test_gradients_of_stacked_layers_with_an_open_batch(self) -> None:
        model = keras.Sequential([keras.Input([20, 6]), layers.LSTM(8, return_sequences=True), layers.GRU(8)])
        self.check(self.gradients_of(model), tf.TensorSpec([None, 20, 6]), *(normal(n, 20, 6) for n in (5, 1, 96, 7)))

    def test_gradients_of_a_masked_layer_with_an_open_length(self) -> None:
        model = keras.Sequential([keras.Input([None, 6]), layers.Masking(), layers.LSTM(8, return_sequences=True)])
        batches = (normal(n, steps, 6) * (normal(n, steps, 1) > -1) for n, steps in [(4, 17), (4, 1), (80, 30), (3, 9)])
        self.check(self.gradients_of(model), tf.TensorSpec([None, None, 6]), *batches)

    def test_the_ctc_loss_and_its_gradient(self) -> None:
        labels = RANDOM.integers(1, 9, [4, 5], np.int32)

        def loss_and_gradient(logits: tf.Tensor) -> Any:
            with tf.GradientTape() as tape:
                tape.watch(logits)
                loss = tf.nn.ctc_loss(labels, logits, [5, 3, 1, 4], [24, 20, 9, 24], blank_index=0)
            return loss, tape.gradient(loss, logits)

        self.check(loss_and_gradient, tf.TensorSpec([24, 4, 9]), normal(24, 4, 9))


class QuantizedGraphsTest(PluginCase):
    def test_a_frozen_layer_gives_tensorflows_codes(self) -> None:
        weights = tf.quantization.quantize(normal(96, 80), -4, 4, tf.quint8, mode="MIN_FIRST")

        def layer(x: tf.Tensor) -> Any:
            x, low, high = tf.quantization.quantize(x, tf.reduce_min(x), tf.reduce_max(x), tf.quint8, mode="MIN_FIRST")
            b, min_b, max_b = weights
            sums, low, high = tf.raw_ops.QuantizedMatMul(a=x, b=b, min_a=low, max_a=high, min_b=min_b, max_b=max_b)
            return tf.raw_ops.QuantizeDownAndShrinkRange(input=sums, input_min=low, input_max=high, out_type=tf.quint8)

        x = normal(300, 96)
        with self.launching(1):
            results = tf.function(layer)(x)
        for got, wanted in zip(results, layer(x), strict=True):
            self.assertEqual(got.dtype, wanted.dtype)
            np.testing.assert_array_equal(got, wanted)

    def test_weights_behind_dequantize(self) -> None:
        codes = tf.quantization.quantize(normal(300, 256), -4, 4, tf.quint8)[0]

        def layer(x: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
            return tf.tanh(x) @ tf.quantization.dequantize(codes, -4, 4) / 16

        x = normal(2, 300)
        with self.launching(2):
            assert_close(tf.function(lambda x: layer(x, codes))(x), layer(x, codes))
            assert_close(tf.function(layer)(x, codes), layer(x, codes))

    def test_keras_int4_with_groups_in_any_order(self) -> None:
        model = keras.Sequential([keras.Input((512,)), keras.layers.Dense(301, activation="gelu")])
        model.quantize("int4")
        predict, x = tf.function(model), normal(2, 512)
        with self.launching(1):
            assert_close(predict(x), model(x))
        groups = model.layers[0].g_idx
        groups.assign(tf.random.shuffle(groups, seed=1))
        assert_close(predict(x), model(x))


if __name__ == "__main__":
    unittest.main()
