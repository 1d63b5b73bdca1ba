"""Training steps, with Keras's own optimisers."""

import keras
import tensorflow as tf
from keras import layers
from model import Model, integers, keras_training, normal


def cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def unet_training(batch: int) -> Model:
    """A U-Net of three levels with batch normalisation, on 64 x 64 images, trained with momentum."""

    def convolve(x: keras.KerasTensor, channels: int) -> keras.KerasTensor:
        x = layers.Conv2D(channels, 3, padding="same", use_bias=False)(x)
        return layers.ReLU()(layers.BatchNormalization()(x))

    pixels = keras.Input((64, 64, 3), batch_size=batch)
    fine = convolve(pixels, 16)
    middle = convolve(layers.MaxPool2D()(fine), 32)
    x = convolve(layers.MaxPool2D()(middle), 64)
    for skipped in (middle, fine):
        channels = skipped.shape[-1]
        x = convolve(layers.Concatenate()([layers.Conv2DTranspose(channels, 2, strides=2)(x), skipped]), channels)
    network = keras.Model(pixels, layers.Conv2D(4, 1)(x))

    def loss(images: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        logits = network(images, training=True)
        return cross_entropy(labels, logits), logits

    inputs = {"images": normal(batch, 64, 64, 3), "labels": integers(4, batch, 64, 64)}
    return keras_training(network, keras.optimizers.SGD(0.02, momentum=0.9), loss, inputs)


def two_tower_training(batch: int) -> Model:
    """A retrieval model with two tables of 20,000 embeddings and in-batch negatives, trained with Adagrad."""
    rows, history = 20_000, 20

    def tower(ids: keras.KerasTensor) -> keras.KerasTensor:
        x = layers.GlobalAveragePooling1D()(layers.Embedding(rows, 64)(ids))
        return layers.UnitNormalization()(layers.Dense(64)(layers.Dense(256, activation="tanh")(x)))

    ids = [keras.Input((length,), batch_size=batch, dtype="int32") for length in (history, 1)]
    network = keras.Model(ids, [tower(each) for each in ids])

    def loss(seen: tf.Tensor, chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        users, items = network([seen, chosen], training=True)
        return cross_entropy(tf.range(batch), 5 * tf.matmul(users, items, transpose_b=True)), users

    inputs = {"seen": integers(rows, batch, history), "chosen": integers(rows, batch, 1)}
    return keras_training(network, keras.optimizers.Adagrad(0.01), loss, inputs)
