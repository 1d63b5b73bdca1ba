"""programs.py DEVICE_LIBRARY: runs programs in TensorFlow on the test device, and prints what each gave, as JSON."""

import ctypes
import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import load_library

load_library.load_pluggable_device_library(sys.argv[1])
tf.config.experimental.enable_tensor_float_32_execution(False)
DOUBLE = ctypes.CDLL(os.environ["FRIT_CUDA_DRIVER"])
RANDOM = np.random.default_rng(1)
BATCH, WIDTH, HIDDEN, CLASSES, STEPS = 12, 20, 16, 5, 6


def normal(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def tallied(call: Callable[[], Any]) -> dict[str, Any]:
    """What a call gives or raises, the bytes that it copies, and whether Frit's kernels run."""
    names = ("uploaded_bytes", "downloaded_bytes", "instructions")
    before = {name: getattr(DOUBLE, f"frit_double_{name}")() for name in names}
    outcome: dict[str, Any]
    try:
        outcome = {"values": [result.numpy().astype(float).tolist() for result in tf.nest.flatten(call())]}
    except tf.errors.OpError as error:
        outcome = {"values": [], "error": type(error).__name__}
    return outcome | {name: getattr(DOUBLE, f"frit_double_{name}")() - before[name] for name in names}


def once(function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    return tallied(lambda: tf.function(function)(*map(tf.constant, arguments)))


def training() -> dict[str, Any]:
    weights = [tf.Variable(0.3 * normal(*shape)) for shape in ([WIDTH, HIDDEN], [HIDDEN], [HIDDEN, CLASSES])]
    moments = [tf.Variable(np.zeros(weight.shape, np.float32)) for weight in weights]
    assert "GPU" in weights[0].device

    @tf.function
    def step(x: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = tf.tanh(x @ weights[0] + weights[1]) @ weights[2]
            loss = -tf.reduce_mean(labels * tf.math.log(tf.nn.softmax(logits)))
        for weight, moment, gradient in zip(weights, moments, tape.gradient(loss, weights), strict=True):
            moment.assign_add(gradient - 0.1 * moment)
            weight.assign_sub(0.5 * moment)
        return loss

    any_batch = tf.TensorSpec([None, WIDTH]), tf.TensorSpec([None, CLASSES])
    shapeless = tf.function(step.python_function, input_signature=any_batch)
    batch = normal(BATCH, WIDTH), np.eye(CLASSES, dtype=np.float32)[RANDOM.integers(CLASSES, size=BATCH)]
    snapshot = weights[0].read_value()  # It shares the variable's memory, which a step must then not overwrite.
    outcomes = {f"step {i}": tallied(lambda: step(*batch)) for i in range(STEPS)}
    for name, rows in (("first shape", BATCH), ("new shape", 7), ("first shape again", BATCH)):
        outcomes[name] = tallied(functools.partial(shapeless, *(tf.constant(part[:rows]) for part in batch)))
    return outcomes | {"trained": tallied(lambda: [snapshot, *weights, *moments])}


def variables() -> dict[str, Any]:
    a, b = tf.Variable(normal(7)), tf.Variable(normal(7))

    @tf.function
    def checked(x: tf.Tensor) -> tf.Tensor:
        a.assign_sub(tf.debugging.check_numerics(tf.math.log(x) * 2, "the step"))
        return a * 2 + 1

    @tf.function
    def both(first: tf.Variable, second: tf.Variable) -> tf.Tensor:
        first.assign_add(tf.tanh(second) * 2)
        second.assign_sub(first * 0.25)
        return first + second

    return {
        "passed check": tallied(lambda: checked(np.full(7, 2, np.float32))),
        "failed check": tallied(lambda: checked(np.arange(-1, 6, dtype=np.float32))),
        "after it": tallied(lambda: a),
        "two variables": tallied(lambda: [both(a, b), a, b]),
        "one variable twice": tallied(lambda: [both(a, a), a]),
    }


def edges() -> dict[str, Any]:
    extremes = np.array([-np.inf, -200, -1e-9, 0, 0.5, 90, np.inf, np.nan], np.float32)
    return {
        "extremes": once(lambda x: [tf.exp(x * 2), tf.tanh(x) + 1, tf.sigmoid(x - 1)], extremes),
        "empty": once(lambda x, y: tf.reduce_sum(tf.exp(x @ y), 1) + 1, normal(0, 4), normal(4, 3)),
        "view of an input": once(lambda x: [tf.reshape(x, [-1]), tf.sin(tf.reshape(x, [-1])) * 2 + 1], normal(3, 4)),
        "one result twice": once(lambda x: [tf.sin(x) * 2 + 1] * 2, normal(5)),
        "shape from the host": once(lambda x, shape: tf.reshape(tf.cos(x) * 3, shape) + 1, normal(6), [2, 3]),
        "integers": once(lambda x: tf.cast(tf.argmax(tf.sin(x) * 2, 1), tf.int32) + 1, normal(4, 9)),
        "half": once(lambda x: tf.cast(tf.cast(x, tf.float16) * 2, tf.float32) + 1, normal(33)),
        "top k": once(lambda x: tuple(tf.math.top_k(tf.sin(x) * 2, 3)), normal(2, 40)),
        "bad index": once(lambda x, i: tf.gather(x * 2, i) + 1, normal(3, 2), [0, 3]),
        "bad shapes": once(lambda x, shape: tf.reshape(x * 2, shape) + 1, normal(6), [4, 2]),
    }


def products() -> dict[str, Any]:
    function = tf.function(lambda x, y: tf.nn.relu(x @ y) + 1)
    x, y = np.full((8, 8), 1 + 2.0**-12, np.float32), np.ones((8, 8), np.float32)
    outcomes = {"exact": tallied(lambda: function(x, y))}
    tf.config.experimental.enable_tensor_float_32_execution(True)
    outcomes["tf32"] = tallied(lambda: function(x, y))
    large = np.ones((512, 512), np.float32)
    return outcomes | {"large": once(lambda x: tf.nn.relu((x @ x)[0, :4]) * 2 + 1, large)}


if __name__ == "__main__":
    print(json.dumps(training() | variables() | edges() | products()))
