"""Small models, whose extents are large enough for a GPU's tiles to have edges."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import data, i32
from graphs import Recording


def weights(*shape: int) -> tf.Variable:
    """Drawn in the graph, which keeps the recording short. Frit's streams are TensorFlow's."""
    seed = [len(tf.compat.v1.global_variables()), 0]
    return tf.Variable(tf.random.stateless_uniform(shape, seed, -1, 1) / np.sqrt(np.prod(shape[:-1]), dtype="f"))


def finish(g: Recording, *wanted: Any, steps: int = 1, is_one_launch: bool = True) -> None:
    g.tolerate(64, 1)
    if is_one_launch:
        g.expect_one_launch()
    g.run(tf.compat.v1.global_variables_initializer())
    for _ in range(steps):
        g.run(wanted)


def normalize(x: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, -1, keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def cnn(g: Recording) -> None:
    x = tf.nn.conv2d(g.feed(data(2, 9, 7, 3)), weights(3, 3, 3, 12), 1, "SAME")
    statistics = [weights(12), weights(12), weights(12), tf.square(weights(12)) + 0.5]
    x = tf.nn.relu(tf.compat.v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0])
    x = tf.nn.max_pool2d(x, 3, 2, "SAME")
    y = tf.nn.relu6(tf.nn.depthwise_conv2d(x, weights(3, 3, 12, 1), [1, 1, 1, 1], "SAME"))
    x = x + tf.nn.bias_add(tf.nn.conv2d(y, weights(1, 1, 12, 12), 1, "VALID"), weights(12))
    finish(g, tf.nn.softmax(tf.reduce_mean(x, [1, 2]) @ weights(12, 5)))


def transformer(g: Recording) -> None:
    batch, length, heads, width = 2, 19, 2, 32
    tokens = g.feed(np.abs(data(batch, length, dtype=np.int32)))
    x = tf.gather(weights(17, width), tokens) * 4 + weights(length, width)
    q, k, v = (tf.einsum("btw,whd->bhtd", x, weights(width, heads, width // heads)) * 2 for _ in range(3))
    mask = tf.cast(tf.equal(tokens, 0), tf.float32)[:, None, None, :] * -1e9
    attention = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * 0.25 + mask) @ v
    x = normalize(x + tf.reshape(tf.transpose(attention, [0, 2, 1, 3]), x.shape) @ weights(width, width))
    x = normalize(x + tf.nn.gelu(x @ weights(width, 40) + weights(40)) @ weights(40, width))
    finish(g, x @ weights(width, 2))


def lstm(g: Recording) -> None:
    """The number of turns is fed, so the loop cannot be unrolled."""
    batch, units = 9, 6
    x, length = g.feed(data(4, batch, 3)), g.feed(i32(3))
    kernel, bias = weights(3 + units, 4 * units), weights(4 * units)

    def turn(t: tf.Tensor, h: tf.Tensor, c: tf.Tensor, outputs: tf.TensorArray) -> tuple[Any, ...]:
        i, f, u, o = tf.split(tf.concat([tf.gather(x, t), h], 1) @ kernel + bias, 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(u)
        h = tf.sigmoid(o) * tf.tanh(c)
        return t + 1, h, c, outputs.write(t, h)

    zeros = tf.zeros([batch, units])
    start = [0, zeros, zeros, tf.TensorArray(tf.float32, 4, element_shape=zeros.shape)]
    outputs = tf.while_loop(lambda t, *_: t < length, turn, start)[3].stack()
    finish(g, tf.reduce_sum(outputs, 2), is_one_launch=False)


def training_step(g: Recording) -> None:
    images, labels = g.feed(data(9, 4, 4, 2)), g.feed(i32(np.arange(9) % 3))
    kernel, table, dense = variables = [weights(3, 3, 2, 8), weights(3, 32), weights(32, 3)]
    x = tf.reshape(tf.nn.max_pool2d(tf.tanh(tf.nn.conv2d(images, kernel, 1, "SAME")), 2, 2, "VALID"), [9, 32])
    logits = (x + tf.gather(table, labels)) @ dense
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    gradients = map(tf.convert_to_tensor, tf.gradients(loss, variables))
    update = tf.compat.v1.train.MomentumOptimizer(0.125, 0.5).apply_gradients(zip(gradients, variables, strict=True))
    finish(g, loss, update, steps=3)


GRAPHS = [cnn, transformer, lstm, training_step]
