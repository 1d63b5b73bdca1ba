"""Keeps to TensorFlow's thread setting, and then forks and exits while Frit compiles in the background."""

import os
import time

import frit
import tensorflow as tf


def thread_ids() -> set[str]:
    return set(os.listdir("/proc/self/task"))


def start_compiling(depth: int) -> None:
    @tf.function
    def layers(x: tf.Tensor) -> tf.Tensor:
        for width in range(3, 3 + depth):
            x = tf.nn.softmax(tf.math.erf(x @ tf.ones([x.shape[1], width])))
        return x

    layers(tf.ones([depth, 3]))


def check_that_one_thread_computes() -> None:
    function = tf.function(lambda x: tf.tanh(x * 2) + tf.exp(x))
    x = tf.ones([1 << 20])
    function(x)
    before = thread_ids()
    deadline = time.monotonic() + 120
    while frit.stats()["launches"] < 3:
        assert time.monotonic() < deadline, "the background compiler never finished"
        function(x)
    assert frit.stats()["fallback_runs"] > 0
    assert thread_ids() <= before, "a launch started a thread"


tf.config.threading.set_intra_op_parallelism_threads(1)
check_that_one_thread_computes()
start_compiling(6)
if (child := os.fork()) == 0:
    os._exit(0 if frit.stats()["launches"] >= 3 else 1)
assert os.waitpid(child, 0)[1] == 0
start_compiling(14)
