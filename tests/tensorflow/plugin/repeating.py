"""Prints a digest of the weights that a seeded Keras run ends with."""

import hashlib

import keras
import numpy as np

keras.utils.set_random_seed(4)
images, labels = np.random.normal(size=(200, 12, 12, 3)), np.random.randint(5, size=200)
model = keras.Sequential(
    [
        keras.layers.Conv2D(16, 3, activation="relu"),
        keras.layers.BatchNormalization(),
        keras.layers.Reshape((10, 160)),
        keras.layers.GRU(24),
        keras.layers.Dropout(0.2),
        keras.layers.Dense(5, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(images, labels, epochs=3, validation_split=0.2, verbose=0)
print(hashlib.sha256(b"".join(weights.tobytes() for weights in model.get_weights())).hexdigest())
