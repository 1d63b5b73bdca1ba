"""What makes whole programs fast under default flags: few launches, few compilations, and none in vain."""

import contextlib
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import frit
import keras
import numpy as np
import tensorflow as tf
from behaviour import RANDOM, PluginCase, assert_close, normal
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
        model = keras.Sequential([keras.Input((12, 12, 8)), layers.Conv2D(16, 3, groups=4, activation="tanh"), layers.Conv2D(16, 5, groups=16)])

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
        inner = tf.function(lambda x, w: tf.raw_ops.Conv2DBackpropInput(
            input_sizes=[2, 9, 9, 8], filter=w, out_backprop=x, strides=[1] * 4, padding="SAME"), jit_compile=True)  # fmt: skip
        x, w = tf.constant(normal(2, 9, 9, 8)), tf.constant(normal(3, 3, 2, 8))
        pick = tf.function(lambda x, w, i: tf.gather(tf.tanh(inner(x, w)), i) * 2)
        with self.launching(1):
            assert_close(pick(x, w, tf.constant(1)), tf.tanh(inner(x, w))[1] * 2)
        # TensorFlow's own kernel would have refused the groups before that.
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"7 is not in \[0, 2\)"):
            pick(x, w, tf.constant(7))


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


if __name__ == "__main__":
    unittest.main()
