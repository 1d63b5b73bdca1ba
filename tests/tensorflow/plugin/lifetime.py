"""Forks and exits while Frit compiles in the background."""

import itertools
import os
import time
from collections.abc import Callable

import frit
import tensorflow as tf

ACTIVATIONS = itertools.product([tf.tanh, tf.sin, tf.cos, tf.math.erf, tf.atan, tf.sigmoid], repeat=4)


def make_step(depth: int) -> Callable[[], tf.Tensor]:
    """Each layer is a kernel that has not been compiled before."""
    layers = list(itertools.islice(ACTIVATIONS, depth))

    @tf.function
    def model(x: tf.Tensor) -> tf.Tensor:
        for activations in layers:
            x = x @ x
            for activation in activations:
                x = activation(x)
        return x

    return lambda: model(tf.ones([32, 32]))


def start_compiling() -> Callable[[], tf.Tensor]:
    """A first call waits a little for the compiler, so this deepens the model until one gives up and falls back."""
    fallback_runs = frit.stats()["fallback_runs"]
    for depth in (25, 75, 300):
        step = make_step(depth)
        step()
        if frit.stats()["fallback_runs"] > fallback_runs:
            return step
    raise AssertionError("no call fell back")


def run_until_compiled(step: Callable[[], tf.Tensor]) -> None:
    launches = frit.stats()["launches"]
    deadline = time.monotonic() + 120
    while frit.stats()["launches"] == launches:
        assert time.monotonic() < deadline, "the background compiler never finished"
        step()


run_until_compiled(start_compiling())
start_compiling()
if (child := os.fork()) == 0:
    os._exit(0 if frit.stats()["launches"] > 0 else 1)
assert os.waitpid(child, 0)[1] == 0
start_compiling()
