"""Small programs of Flax, NumPyro and Keras. It prints some numbers from each."""

import json
import os
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from counters import counter

rng = np.random.default_rng(0)
images, labels = rng.standard_normal((8, 9, 9, 2), np.float32), rng.integers(3, size=8, dtype=np.int32)


def flax_losses() -> list[float]:
    import flax.linen as nn
    import optax

    model = nn.Sequential(
        [nn.Conv(5, (3, 3), 2), nn.gelu, lambda x: nn.max_pool(x, (2, 2)).reshape(8, -1), nn.LayerNorm(), nn.Dense(3)]
    )
    optimizer = optax.adam(1e-2)

    def step(params: Any, slots: Any) -> Any:
        loss, grads = jax.value_and_grad(
            lambda params: optax.softmax_cross_entropy_with_integer_labels(model.apply(params, images), labels).mean()
        )(params)
        updates, slots = optimizer.update(grads, slots)
        return optax.apply_updates(params, updates), slots, loss

    params = jax.jit(model.init)(jax.random.key(0), images)
    slots, losses, jitted = jax.jit(optimizer.init)(params), [], jax.jit(step, donate_argnums=(0, 1))
    for _ in range(4):
        params, slots, loss = jitted(params, slots)
        losses.append(float(loss))
    return losses


def numpyro_samples() -> list[float]:
    import numpyro
    import numpyro.distributions as dist

    def model() -> None:
        rate = numpyro.sample("rate", dist.Gamma(2.0, 2.0))
        numpyro.sample("counts", dist.Poisson(rate), obs=jnp.asarray(labels))

    sampler = numpyro.infer.MCMC(numpyro.infer.NUTS(model), num_warmup=0, num_samples=5, progress_bar=False)
    sampler.run(jax.random.PRNGKey(0))
    return sampler.get_samples()["rate"].tolist()


def keras_losses() -> list[float]:
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    keras.utils.set_random_seed(0)
    layers = keras.layers
    recurrent = layers.GRU(4, recurrent_initializer="glorot_uniform")
    model = keras.Sequential([keras.Input((9, 18)), recurrent, layers.Dropout(0.2), layers.Dense(3)])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model.fit(images.reshape(8, 9, 18), labels, batch_size=4, epochs=3, verbose=0).history["loss"]


if __name__ == "__main__":
    numbers: dict[str, Any] = {program.__name__: program() for program in (flax_losses, numpyro_samples, keras_losses)}
    if "jax_plugins.frit._library" in sys.modules:
        numbers |= {"launches": counter("launches")}
    print(json.dumps(numbers))
