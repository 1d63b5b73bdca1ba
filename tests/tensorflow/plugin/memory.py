"""Prints the peak memory, in MiB, that one of these programs adds to its process."""

import re
import sys
from pathlib import Path

import tensorflow as tf


def mebibytes(figure: str) -> int:
    return int(re.findall(figure + r":\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def evaluate_between_updates() -> None:
    """Each retrace and each shape sees another version of 48 MiB of weights."""
    weights = tf.Variable(tf.ones([3072, 4096]))
    retraced = tf.function(lambda x, scale: tf.reduce_max(x @ weights) * scale)
    reshaped = tf.function(lambda x: tf.tanh(x @ weights) + 1, input_signature=[tf.TensorSpec([None, 3072])])
    for version in range(12):
        weights.assign(weights * 0.5)
        retraced(tf.ones([20, 3072]), version)
        for _ in range(12):
            reshaped(tf.ones([20 + version, 3072]))


def search_in_turns() -> None:
    """Each of 40 turns has 30 MiB of scores."""
    keys = tf.random.normal([8, 30000])

    def nearest(queries: tf.Tensor) -> tf.Tensor:
        return tf.argmin(queries @ keys, 1, tf.int32)

    search = tf.function(lambda x: tf.map_fn(nearest, x, fn_output_signature=tf.int32, parallel_iterations=1))
    search(tf.random.normal([40, 256, 8]))


def train_on_five_lengths() -> None:
    """The arena of each length is larger than the last."""
    layers = [tf.Variable(tf.random.normal([256, 256]) / 16) for _ in range(8)]

    @tf.function
    def step(x: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            for weights in layers:
                x = tf.nn.softmax(x @ weights)
            loss = tf.reduce_sum(x * x)
        for weights, gradient in zip(layers, tape.gradient(loss, layers), strict=True):
            weights.assign_sub(gradient * 1e-3)

    for length in [8000, 11000, 14000, 17000, 20000] * 2:
        step(tf.ones([length, 256]))


if __name__ == "__main__":
    tf.function(lambda x: tf.exp(x @ x) + 1)(tf.eye(2))
    before = mebibytes("VmRSS")
    globals()[sys.argv[1]]()
    print(mebibytes("VmHWM") - before)
