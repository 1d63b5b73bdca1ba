"""What a model script returns, and the seeded data that it is made from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import keras
import numpy as np
import tensorflow as tf

Tensors = dict[str, tf.Tensor]


@dataclass
class Model:
    step: Callable[..., Tensors]  # Takes the inputs by name.
    inputs: dict[str, np.ndarray]
    variables: list[tf.Variable] = field(default_factory=list)


def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
    return np.random.normal(scale=scale, size=shape).astype(np.float32)


def integers(limit: int, *shape: int) -> np.ndarray:
    return np.random.randint(limit, size=shape, dtype=np.int32)


def unwrap(variables: Iterable[keras.Variable]) -> list[tf.Variable]:
    """Saving only these, without Keras's objects, makes a SavedModel that loads quickly."""
    return [variable.value for variable in variables]


def keras_inference(network: keras.Model, features: np.ndarray) -> Model:
    # Keras starts these at 0 and 1, where a compiler that dropped them would still be right.
    for variable in network.trainable_variables:
        if variable.name in ("bias", "beta", "gamma"):
            variable.assign_add(normal(*variable.shape, scale=0.05))
    return Model(lambda x: {"y": network(x, training=False)}, {"x": features}, unwrap(network.variables))


def keras_training(
    network: keras.Model,
    optimizer: keras.Optimizer,
    loss_and_outputs: Callable[..., tuple[tf.Tensor, tf.Tensor]],
    inputs: dict[str, np.ndarray],
) -> Model:
    optimizer.build(network.trainable_variables)

    def step(**batch: tf.Tensor) -> Tensors:
        with tf.GradientTape() as tape:
            loss, outputs = loss_and_outputs(**batch)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return {"loss": loss, "outputs": outputs}

    return Model(step, inputs, unwrap([*network.variables, *optimizer.variables]))
