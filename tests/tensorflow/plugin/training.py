"""Trains small models, and prints what came of each as JSON, to be compared with and without Frit.

With TF_CONFIG set, it is one worker of a MultiWorkerMirroredStrategy.
"""

import json
import os
from collections.abc import Callable
from typing import Any

import frit
import keras
import numpy as np
import tensorflow as tf
from keras import layers

Data = tuple[np.ndarray, np.ndarray]
SAMPLES = 512


def perceptron(random: np.random.Generator) -> tuple[keras.Model, Any, Data]:
    x = random.normal(size=(SAMPLES, 20)).astype(np.float32)
    hidden = [layers.Dense(48, activation="gelu"), layers.Dropout(0.1, seed=1)]
    model = keras.Sequential([keras.Input([20]), *hidden, layers.Dense(3)])
    return model, keras.optimizers.AdamW(0.01), (x, x[:, :3].argmax(1))


def convolutional(random: np.random.Generator) -> tuple[keras.Model, Any, Data]:
    labels = random.integers(3, size=SAMPLES)
    x = random.normal(size=(SAMPLES, 10, 10, 3)) + 0.4 * np.eye(3)[labels][:, None, None]
    block = [layers.Conv2D(8, 3, use_bias=False), layers.BatchNormalization(momentum=0.5), layers.Activation("tanh")]
    head = [layers.MaxPooling2D(), layers.GlobalAveragePooling2D(), layers.Dense(3)]
    model = keras.Sequential([keras.Input([10, 10, 3]), *block, *head])
    return model, keras.optimizers.SGD(0.1, momentum=0.9), (x.astype(np.float32), labels)


def recurrent(random: np.random.Generator) -> tuple[keras.Model, Any, Data]:
    tokens = random.integers(12, size=(SAMPLES, 6), dtype=np.int32)
    body = [layers.Embedding(12, 8), layers.LSTM(16), layers.Dense(3)]
    model = keras.Sequential([keras.Input([6], dtype="int32"), *body])
    return model, keras.optimizers.RMSprop(0.02), (tokens, tokens[:, -2] % 3)


def fit(build: Callable[[np.random.Generator], tuple[keras.Model, Any, Data]]) -> dict[str, Any]:
    keras.utils.set_random_seed(0)
    model, optimizer, (x, labels) = build(np.random.default_rng(0))
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    losses: list[float] = []
    record = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(float(logs["loss"])))
    model.fit(x, labels, batch_size=32, epochs=4, shuffle=False, verbose=0, callbacks=[record])
    return {
        "losses": losses[:10],
        "accuracy": model.evaluate(x, labels, verbose=0)[1],
        "predicted_accuracy": float(np.mean(model.predict(x, verbose=0).argmax(1) == labels)),
    }


def train_distributed(strategy: tf.distribute.Strategy) -> dict[str, Any]:
    """A custom loop, in which each replica has data of its own."""
    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = keras.Sequential([keras.Input([5]), layers.Dense(16, activation="tanh"), layers.Dense(1)])
        optimizer = keras.optimizers.Adam(0.01)
        optimizer.build(model.trainable_variables)

    def replica_step(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x) - x[:, :1] * x[:, 1:2])) / strategy.num_replicas_in_sync
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    step = tf.function(lambda x: strategy.reduce("sum", strategy.run(replica_step, [x]), None))
    batches = strategy.experimental_distribute_values_from_function(
        lambda replica: tf.random.stateless_normal([16, 5], [replica.replica_id_in_sync_group, 0])
    )
    losses = [float(step(batches)) for _ in range(20)]
    return {"losses": losses, "weights": np.concatenate([w.ravel() for w in model.get_weights()]).tolist()}


def main() -> None:
    if "TF_CONFIG" in os.environ:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        jobs = {"workers": lambda: train_distributed(strategy)}
    else:
        [cpu] = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        jobs = {
            "perceptron": lambda: fit(perceptron),
            "convolutional": lambda: fit(convolutional),
            "recurrent": lambda: fit(recurrent),
            "mirrored": lambda: train_distributed(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])),
        }
    results = {}
    for name, job in jobs.items():
        before = frit.stats()
        results[name] = job() | {key: frit.stats()[key] - before[key] for key in ["launches", "fallback_runs"]}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
