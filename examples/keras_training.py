"""An ordinary Keras script, which knows nothing of Frit. Compare its times:

    python examples/keras_training.py
    FRIT_FLAGS="--auto_jit=on --report" python examples/keras_training.py
"""

import time

import keras
import numpy as np
from keras import layers

CLASSES, SIZE = 6, 24


def stripes(random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy images of stripes, labelled with their direction."""
    labels = random.integers(CLASSES, size=count)
    angle = (np.pi * labels / CLASSES)[:, None, None]
    rows, columns = np.mgrid[:SIZE, :SIZE]
    waves = np.sin(rows * np.sin(angle) + columns * np.cos(angle) + random.uniform(0, 7, (count, 1, 1)))
    return (waves + random.normal(0, 1.5, waves.shape)).astype(np.float32)[..., None], labels


def main() -> None:
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    training, test = stripes(random, 2048), stripes(random, 512)

    model = keras.Sequential([keras.Input([SIZE, SIZE, 1])])
    for filters in (16, 32):
        model.add(layers.Conv2D(filters, 3, padding="same", use_bias=False))
        model.add(layers.BatchNormalization(momentum=0.9))
        model.add(layers.ReLU())
        model.add(layers.MaxPooling2D())
    model.add(layers.GlobalAveragePooling2D())
    model.add(layers.Dense(CLASSES))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(3e-3), loss, metrics=["accuracy"])

    for epoch in range(1, 5):
        start = time.perf_counter()
        history = model.fit(*training, batch_size=32, verbose=0).history
        print(f"epoch {epoch}: loss {history['loss'][0]:.3f} in {time.perf_counter() - start:.2f} s")
    print(f"test accuracy {model.evaluate(*test, verbose=0)[1]:.3f}")


if __name__ == "__main__":
    main()
