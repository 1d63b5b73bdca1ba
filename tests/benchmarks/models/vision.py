"""Models of images."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from model import Model, Tensors, integers, keras_inference, normal


def efficientnet_v2(batch: int) -> Model:
    """EfficientNetV2B0 on 224 x 224 images."""
    network = keras.applications.EfficientNetV2B0(weights=None, classifier_activation=None)
    # With untrained statistics the signal dies out, and the logits would say nothing of the early layers.
    for layer in network.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    network(integers(256, 2, 224, 224, 3).astype(np.float32), training=True)
    return keras_inference(network, integers(256, batch, 224, 224, 3).astype(np.float32))


def vision_transformer(batch: int) -> Model:
    """Six layers of ViT-Tiny: 196 patches and a class token, of width 192, with three heads."""
    width, heads, depth = 192, 3, 6
    images = keras.Input((224, 224, 3), batch_size=batch)
    patches = layers.Reshape((-1, width))(layers.Conv2D(width, 16, strides=16)(images))
    class_token = np.repeat(normal(1, 1, width), batch, axis=0)
    x = keras.ops.concatenate([class_token, patches], axis=1) + normal(197, width, scale=0.1)
    for _ in range(depth):
        normed = layers.LayerNormalization(epsilon=1e-6)(x)
        x += layers.MultiHeadAttention(heads, width // heads)(normed, normed)
        hidden = layers.Dense(4 * width)(layers.LayerNormalization(epsilon=1e-6)(x))
        x += layers.Dense(width)(keras.ops.gelu(hidden, approximate=True))
    logits = layers.Dense(1000)(layers.LayerNormalization(epsilon=1e-6)(x)[:, 0])
    return keras_inference(keras.Model(images, logits), normal(batch, 224, 224, 3))


def image_pipeline(batch: int) -> Model:
    """Resizes, crops, sharpens, colours and standardises 480 x 640 photographs, and finds their edges."""
    taps = np.array([1, 4, 6, 4, 1], np.float32) / 16
    blur = np.tile(np.outer(taps, taps)[:, :, None, None], (1, 1, 3, 1))

    def step(photographs: tf.Tensor) -> Tensors:
        x = tf.image.resize(tf.image.convert_image_dtype(photographs, tf.float32), (256, 340))
        x = tf.image.flip_left_right(tf.image.crop_to_bounding_box(x, 16, 58, 224, 224))
        padded = tf.pad(x, [[0, 0], [2, 2], [2, 2], [0, 0]], "REFLECT")
        x += 0.6 * (x - tf.nn.depthwise_conv2d(padded, blur, [1, 1, 1, 1], "VALID"))
        x += 0.2 * (x - tf.image.rgb_to_grayscale(x))  # Saturation; tf2onnx gets adjust_saturation wrong.
        x = tf.image.adjust_gamma(tf.clip_by_value(tf.image.adjust_contrast(x, 1.1), 0.01, 1.0), 0.8)
        edges = tf.norm(tf.image.sobel_edges(tf.image.rgb_to_grayscale(x)), axis=-1)
        return {"images": tf.image.per_image_standardization(x), "edges": edges}

    return Model(step, {"photographs": integers(256, batch, 480, 640, 3).astype(np.uint8)})
