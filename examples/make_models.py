"""Writes the models in examples/models. Only this script needs TensorFlow."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

MODELS = Path(__file__).parent / "models"
WIDTH, HIDDEN, HEADS, FEATURES = 32, 128, 2, 3


class Encoder(tf.Module):
    """One transformer layer, with random weights."""

    def __init__(self, random: np.random.Generator) -> None:
        def weights(name: str, *shape: int) -> tf.Variable:
            return tf.Variable(random.normal(size=shape) / shape[0] ** 0.5, dtype="float32", name=name)

        self.qkv = weights("qkv", WIDTH, 3 * WIDTH)
        self.up, self.up_bias = weights("up", WIDTH, HIDDEN), weights("up_bias", HIDDEN)
        self.down = weights("down", HIDDEN, WIDTH)

    @staticmethod
    def normalize(x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, axes=-1, keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    def attend(self, x: tf.Tensor) -> tf.Tensor:
        heads = tf.reshape(x @ self.qkv, [-1, 3, HEADS, WIDTH // HEADS])
        q, k, v = tf.unstack(tf.transpose(heads, [1, 2, 0, 3]))
        scores = tf.matmul(q, k, transpose_b=True) * (WIDTH // HEADS) ** -0.5
        return tf.reshape(tf.transpose(tf.nn.softmax(scores) @ v, [1, 0, 2]), [-1, WIDTH])

    @tf.function(input_signature=[tf.TensorSpec([None, WIDTH])])
    def encode(self, tokens: tf.Tensor) -> dict[str, tf.Tensor]:
        x = self.normalize(tokens + self.attend(tokens))
        x = self.normalize(x + tf.nn.gelu(x @ self.up + self.up_bias) @ self.down)
        return {"encoded": x}


class Regression(tf.Module):
    """A linear model, with a step of gradient descent."""

    def __init__(self) -> None:
        self.weights = tf.Variable(tf.zeros([FEATURES]), name="weights")
        self.bias = tf.Variable(0.0, name="bias")
        self.rate = tf.Variable(0.1, trainable=False, name="rate")

    @tf.function(input_signature=[tf.TensorSpec([None, FEATURES])])
    def predict(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": tf.reduce_sum(x * self.weights, axis=1) + self.bias}

    @tf.function(input_signature=[tf.TensorSpec([None, FEATURES]), tf.TensorSpec([None])])
    def train(self, x: tf.Tensor, y: tf.Tensor) -> dict[str, tf.Tensor]:
        error = self.predict(x)["y"] - y
        self.weights.assign_sub(self.rate * tf.reduce_mean(error[:, None] * x, axis=0))
        self.bias.assign_sub(self.rate * tf.reduce_mean(error))
        return {"loss": tf.reduce_mean(tf.square(error))}


def export(name: str, module: tf.Module, **signatures: object) -> Path:
    directory = MODELS / name
    shutil.rmtree(directory, ignore_errors=True)
    tf.saved_model.save(module, str(directory), signatures)
    (directory / "fingerprint.pb").unlink()
    return directory


def main() -> None:
    random = np.random.default_rng(0)
    encoder = Encoder(random)
    directory = export("encoder", encoder, serving_default=encoder.encode)
    tokens = random.normal(size=(128, WIDTH)).astype(np.float32)
    np.savez(directory / "inputs.npz", tokens=tokens)
    np.savez(directory / "expected.npz", **encoder.encode(tokens))

    regression = Regression()
    export("regression", regression, serving_default=regression.predict, train=regression.train)


if __name__ == "__main__":
    main()
