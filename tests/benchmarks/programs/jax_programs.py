"""Whole programs of JAX. Each function sets one up and returns its step, which waits for its result."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

Step = Callable[[], Any]
PROGRAMS: dict[str, Callable[[], Step]] = {}


def program(set_up: Callable[[np.random.Generator], Step]) -> None:
    PROGRAMS[set_up.__name__] = lambda: set_up(np.random.default_rng(1))


def normal(rng: np.random.Generator, *shape: int) -> jax.Array:
    return jnp.asarray(rng.standard_normal(shape, np.float32))


def repeated(advance: Callable[[Any], tuple[Any, jax.Array]], state: Any) -> Step:
    jitted = jax.jit(advance, donate_argnums=0)

    def step() -> np.ndarray:
        nonlocal state
        state, result = jitted(state)
        return np.asarray(result)

    return step


def training(model: nn.Module, inputs: jax.Array, labels: np.ndarray) -> Step:
    optimizer = optax.adam(1e-4)

    def advance(state: Any) -> tuple[Any, jax.Array]:
        weights, slots = state
        loss, gradients = jax.value_and_grad(
            lambda weights: optax.softmax_cross_entropy_with_integer_labels(model.apply(weights, inputs), labels).mean()
        )(weights)
        updates, slots = optimizer.update(gradients, slots)
        return (optax.apply_updates(weights, updates), slots), loss

    weights = jax.jit(model.init)(jax.random.key(0), inputs)
    return repeated(advance, (weights, jax.jit(optimizer.init)(weights)))


@program
def train_perceptron(rng: np.random.Generator) -> Step:
    model = nn.Sequential([nn.Dense(640), nn.gelu, nn.Dense(320), nn.gelu, nn.Dense(20)])
    return training(model, normal(rng, 192, 400), rng.integers(20, size=192))


@program
def train_convolutional_network(rng: np.random.Generator) -> Step:
    pool = functools.partial(nn.avg_pool, window_shape=(2, 2), strides=(2, 2))
    stages = [layer for width in (24, 48, 96) for layer in (nn.Conv(width, (3, 3)), nn.GroupNorm(8), nn.silu, pool)]
    model = nn.Sequential([*stages, lambda x: x.mean((1, 2)), nn.Dense(10)])
    return training(model, normal(rng, 24, 40, 40, 3), rng.integers(10, size=24))


class Decoder(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        x, mask = nn.Embed(500, 160)(tokens), nn.make_causal_mask(tokens)
        for _ in range(3):
            x += nn.MultiHeadDotProductAttention(5)(nn.LayerNorm()(x), mask=mask)
            x += nn.Dense(160)(nn.gelu(nn.Dense(640)(nn.LayerNorm()(x))))
        return nn.Dense(500)(x)


@program
def train_transformer(rng: np.random.Generator) -> Step:
    text = rng.integers(500, size=(6, 81))
    return training(Decoder(), jnp.asarray(text[:, :-1]), text[:, 1:])


@program
def train_recurrent_tagger(rng: np.random.Generator) -> Step:
    model = nn.Sequential([nn.RNN(nn.GRUCell(160)), nn.Dense(12)])
    return training(model, normal(rng, 24, 60, 48), rng.integers(12, size=(24, 60)))


@program
def simulate_reaction_and_diffusion(rng: np.random.Generator) -> Step:
    def spread(field: jax.Array) -> jax.Array:
        return sum(jnp.roll(field, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * field

    def turn(_: int, fields: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        u, v = fields
        return u + 0.16 * spread(u) - u * v * v + 0.035 * (1 - u), v + 0.08 * spread(v) + u * v * v - 0.095 * v

    def advance(fields: Any) -> tuple[Any, jax.Array]:
        fields = jax.lax.fori_loop(0, 40, turn, fields)
        return fields, fields[1].mean()

    return repeated(advance, (0.5 + 0.02 * normal(rng, 384, 384), 0.25 + 0.02 * normal(rng, 384, 384)))


@program
def fit_gaussian_process(rng: np.random.Generator) -> Step:
    """Its factorisation stays with LAPACK."""
    points, values = normal(rng, 320, 6), normal(rng, 320)

    def surprise(log_scales: jax.Array) -> jax.Array:
        distances = jnp.square((points[:, None] - points) * jnp.exp(log_scales)).sum(-1)
        factor = jnp.linalg.cholesky(jnp.exp(-distances) + 0.1 * jnp.eye(len(points)))
        return values @ jax.scipy.linalg.cho_solve((factor, True), values) / 2 + jnp.log(factor.diagonal()).sum()

    def advance(log_scales: jax.Array) -> tuple[jax.Array, jax.Array]:
        loss, gradient = jax.value_and_grad(surprise)(log_scales)
        return log_scales - 1e-4 * gradient, loss

    return repeated(advance, jnp.zeros(6))
