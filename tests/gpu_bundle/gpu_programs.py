"""Whole programs at a GPU's sizes, which need only JAX. Each function sets one up and returns its step."""

import os
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Step = Callable[[], Any]
Rng = np.random.Generator
PROGRAMS: dict[str, Callable[[], Step]] = {}
IS_SMALL = "FRIT_SMALL_PROGRAMS" in os.environ  # The driver double interprets each instruction.


def program(set_up: Callable[[Rng], Step]) -> None:
    PROGRAMS[set_up.__name__] = lambda: set_up(np.random.default_rng(1))


def size(usual: int, small: int) -> int:
    return small if IS_SMALL else usual


def weight(rng: Rng, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[:-1]) ** 0.5)


def stepping(advance: Callable[..., tuple[Any, Array]], state: Any, *data: Any) -> Step:
    """Steps that keep their state and data on the device, and fetch one number."""
    jitted = jax.jit(advance, donate_argnums=0)
    state, data = jax.device_put((state, data))

    def step() -> np.ndarray:
        nonlocal state
        state, result = jitted(state, *data)
        return np.asarray(result)

    return step


def descent(loss: Callable[..., Array], weights: Any, *data: Any) -> Step:
    def advance(state: Any, *data: Any) -> tuple[Any, Array]:
        weights, momenta = state
        value, gradients = jax.value_and_grad(loss)(weights, *data)
        momenta = jax.tree.map(lambda momentum, gradient: 0.9 * momentum + gradient, momenta, gradients)
        return (jax.tree.map(lambda old, momentum: old - 1e-3 * momentum, weights, momenta), momenta), value

    return stepping(advance, (weights, jax.tree.map(np.zeros_like, weights)), *data)


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits.astype(jnp.float32)), labels[..., None], -1).mean()


@program
def train_perceptron(rng: Rng) -> Step:
    batch, width = size(4096, 8), size(2048, 16)

    def loss(layers: list[Array], x: Array, labels: Array) -> Array:
        for layer in layers[:-1]:
            x = jax.nn.gelu(x @ layer)
        return cross_entropy(x @ layers[-1], labels)

    layers = [weight(rng, width, width), weight(rng, width, width), weight(rng, width, 10)]
    return descent(loss, layers, rng.random((batch, width), np.float32), rng.integers(10, size=batch))


@program
def train_convolutions(rng: Rng) -> Step:
    batch, side, width = size(64, 2), size(112, 8), size(64, 4)

    def loss(filters: list[Array], x: Array, labels: Array) -> Array:
        for taps in filters:
            x = lax.conv_general_dilated(x, taps, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
            x = jax.nn.relu(jax.nn.standardize(x, (0, 1, 2)))
        return cross_entropy(x.mean((1, 2)), labels)

    filters = [weight(rng, 3, 3, *pair) for pair in ((3, width), (width, 2 * width), (2 * width, 4 * width))]
    return descent(loss, filters, rng.random((batch, side, side, 3), np.float32), rng.integers(width, size=batch))


def language_model(rng: Rng) -> tuple[Callable[[Any, Array], Array], Any, np.ndarray]:
    """A decoder that computes in bfloat16, its weights, and a text. The size of its vocabulary is odd."""
    words, length, heads, head = size(50257, 37), size(512, 8), size(12, 2), size(64, 8)
    width = heads * head

    def logits(weights: Any, text: Array) -> Array:
        table, blocks = jax.tree.map(lambda array: array.astype(jnp.bfloat16), weights)
        x = table[text]
        for attend, merge, widen, narrow in blocks:
            parts = (jax.nn.standardize(x) @ attend).reshape(*text.shape, 3, heads, head)
            scores = jnp.einsum("bqhd,bkhd->bhqk", parts[:, :, 0], parts[:, :, 1]).astype(jnp.float32) * head**-0.5
            shares = jax.nn.softmax(jnp.where(jnp.tri(length, dtype=bool), scores, -1e30)).astype(x.dtype)
            context = jnp.einsum("bhqk,bkhd->bqhd", shares, parts[:, :, 2])
            x += context.reshape(x.shape) @ merge
            x += jax.nn.gelu(jax.nn.standardize(x) @ widen) @ narrow
        return jax.nn.standardize(x) @ table.T

    shapes = (width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)
    blocks = [[weight(rng, *shape) for shape in shapes] for _ in range(size(4, 1))]
    return logits, (weight(rng, words, width), blocks), rng.integers(words, size=(size(8, 2), length + 1))


@program
def train_language_model(rng: Rng) -> Step:
    logits, weights, text = language_model(rng)
    return descent(lambda weights, text: cross_entropy(logits(weights, text[:, :-1]), text[:, 1:]), weights, text)


@program
def rank_next_words(rng: Rng) -> Step:
    logits, weights, text = language_model(rng)

    def advance(weights: Any, text: Array) -> tuple[Any, Array]:
        best, _ = lax.top_k(logits(weights, text[:, :-1])[:, -1].astype(jnp.float32), size(50, 20))
        return weights, jax.nn.logsumexp(best, -1).mean()

    return stepping(advance, weights, text)


@program
def train_graph_network(rng: Rng) -> Step:
    nodes, edges, width = size(50_000, 20), size(1_000_000, 600), size(64, 4)

    def loss(layers: list[Array], x: Array, ends: Array, labels: Array) -> Array:
        for layer in layers:
            x = jnp.tanh(x + jax.ops.segment_sum((x @ layer)[ends[0]], ends[1], nodes) * (nodes / edges))
        return cross_entropy(x, labels)

    data = rng.random((nodes, width), np.float32), rng.integers(nodes, size=(2, edges)), rng.integers(width, size=nodes)
    return descent(loss, [weight(rng, width, width) for _ in range(2)], *data)


@program
def train_recurrence(rng: Rng) -> Step:
    turns, batch, width = size(100, 4), size(128, 2), size(512, 8)

    def loss(weights: list[Array], series: Array, labels: Array) -> Array:
        def turn(memory: Array, x: Array) -> tuple[Array, None]:
            gate, news = jnp.split(x @ weights[0] + memory @ weights[1], 2, -1)
            return memory + jax.nn.sigmoid(gate) * (jnp.tanh(news) - memory), None

        return cross_entropy(lax.scan(turn, jnp.zeros_like(series[0]), series)[0], labels)

    data = rng.random((turns, batch, width), np.float32), rng.integers(width, size=batch)
    return descent(loss, [weight(rng, width, 2 * width) for _ in range(2)], *data)


@program
def simulate_waves(rng: Rng) -> Step:
    def turn(_: int, fields: tuple[Array, Array]) -> tuple[Array, Array]:
        height, before = fields
        around = sum(jnp.roll(height, shift, axis) for shift in (1, -1) for axis in (0, 1))
        return height - before + 0.25 * around, height

    def advance(fields: tuple[Array, Array]) -> tuple[Any, Array]:
        fields = lax.fori_loop(0, size(50, 3), turn, fields)
        return fields, jnp.square(fields[0]).mean()

    height = rng.standard_normal((size(2048, 16),) * 2, np.float32)
    return stepping(advance, (height, height.copy()))
