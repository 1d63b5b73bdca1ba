"""An ordinary JAX script. Time it with and without FRIT_FLAGS=--auto_jit=on, or with JAX_PLATFORMS=frit."""

import functools
import time

import jax
import jax.numpy as jnp

Weights = tuple[jax.Array, jax.Array]


def loss(weights: Weights, images: jax.Array, labels: jax.Array) -> jax.Array:
    features = jax.lax.conv_general_dilated(images, weights[0], (2, 2), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
    logits = jax.nn.gelu(features).mean((1, 2)) @ weights[1]
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


@functools.partial(jax.jit, donate_argnums=0)
def step(weights: Weights, images: jax.Array, labels: jax.Array) -> tuple[Weights, jax.Array]:
    value, gradients = jax.value_and_grad(loss)(weights, images, labels)
    return jax.tree.map(lambda weight, gradient: weight - 0.2 * gradient, weights, gradients), value


def main() -> None:
    keys = jax.random.split(jax.random.key(0), 3)
    images = jax.random.normal(keys[0], (64, 32, 32, 3))
    labels = images.mean((1, 2)).argmax(1)
    weights = jax.random.normal(keys[1], (3, 3, 3, 32)) / 5, jax.random.normal(keys[2], (32, 3)) / 5
    for epoch in range(3):
        start = time.perf_counter()
        for _ in range(100):
            weights, value = step(weights, images, labels)
        print(f"epoch {epoch}: loss {value:.4f} after {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
