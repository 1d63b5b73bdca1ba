"""Models of text and speech."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from model import Model, Tensors, integers, keras_inference, normal

WIDTH, HIDDEN, HEAD = 512, 1408, 64
QUERY_HEADS, CACHE_HEADS = 8, 4


def matrix(rows: int, columns: int) -> tf.Variable:
    return tf.Variable(normal(rows, columns, scale=rows**-0.5))


def gain() -> tf.Variable:
    return tf.Variable(1 + normal(WIDTH, scale=0.05))


def rms_norm(x: tf.Tensor, scale: tf.Variable) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-6) * scale


def rotate(x: tf.Tensor, angles: tf.Tensor) -> tf.Tensor:
    first, second = tf.split(x, 2, axis=-1)
    cos, sin = tf.cos(angles), tf.sin(angles)
    return tf.concat([first * cos - second * sin, second * cos + first * sin], axis=-1)


class DecoderLayer(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_gain, self.mlp_gain = gain(), gain()
        self.query, self.output = matrix(WIDTH, QUERY_HEADS * HEAD), matrix(QUERY_HEADS * HEAD, WIDTH)
        self.key, self.value = matrix(WIDTH, CACHE_HEADS * HEAD), matrix(WIDTH, CACHE_HEADS * HEAD)
        self.gate, self.up, self.down = matrix(WIDTH, HIDDEN), matrix(WIDTH, HIDDEN), matrix(HIDDEN, WIDTH)

    def __call__(
        self, x: tf.Tensor, angles: tf.Tensor, keys: tf.Tensor, values: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        normed = rms_norm(x, self.attention_gain)

        def heads(weights: tf.Variable) -> tf.Tensor:
            return tf.reshape(normed @ weights, [x.shape[0], CACHE_HEADS, -1, HEAD])

        keys = tf.concat([keys, rotate(heads(self.key), angles)], axis=2)
        values = tf.concat([values, heads(self.value)], axis=2)
        scores = tf.matmul(rotate(heads(self.query), angles), keys, transpose_b=True) * HEAD**-0.5
        x += tf.reshape(tf.nn.softmax(scores) @ values, [x.shape[0], -1]) @ self.output
        normed = rms_norm(x, self.mlp_gain)
        return x + (tf.nn.silu(normed @ self.gate) * (normed @ self.up)) @ self.down, keys, values


def decoder_step(batch: int) -> Model:
    """One token from a Llama-style decoder of four layers. Its cache of 255 positions is fed and returned."""
    vocabulary, past = 8192, 255
    stack = [DecoderLayer() for _ in range(4)]
    embeddings, final_gain = tf.Variable(normal(vocabulary, WIDTH)), gain()
    frequencies = (1e4 ** -np.linspace(0, 1, HEAD // 2, endpoint=False)).astype(np.float32)

    def step(tokens: tf.Tensor, position: tf.Tensor, **cache: tf.Tensor) -> Tensors:
        x, angles = tf.gather(embeddings, tokens), tf.cast(position, tf.float32) * frequencies
        results: Tensors = {}
        for i, layer in enumerate(stack):
            x, keys, values = layer(x, angles, cache[f"keys_{i}"], cache[f"values_{i}"])
            results |= {f"new_keys_{i}": keys, f"new_values_{i}": values}
        logits = tf.matmul(rms_norm(x, final_gain), embeddings, transpose_b=True)
        return results | {"logits": logits, "next_tokens": tf.argmax(logits, axis=-1)}

    inputs = {"tokens": integers(vocabulary, batch), "position": np.array([past], np.int32)}
    for i in range(len(stack)):
        inputs |= {f"{part}_{i}": normal(batch, CACHE_HEADS, past, HEAD) for part in ("keys", "values")}
    return Model(step, inputs, [embeddings, final_gain, *(v for layer in stack for v in layer.variables)])


def gru(batch: int) -> Model:
    """A speech recogniser: a convolution, then a bidirectional GRU of 192 units over 100 frames."""
    frames = keras.Input((200, 80), batch_size=batch)
    x = layers.Conv1D(128, 5, strides=2, padding="same", activation="relu")(frames)
    x = layers.Bidirectional(layers.GRU(192, return_sequences=True, use_cudnn=False))(x)
    letters = layers.Dense(29, activation="log_softmax")(x)
    return keras_inference(keras.Model(frames, letters), normal(batch, 200, 80))
