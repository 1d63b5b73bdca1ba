"""TensorFlow with --device=gpu, on the driver that FRIT_CUDA_DRIVER names: the double, which counts uploads."""

import ctypes
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

DOUBLE = Path(os.environ.get("FRIT_CUDA_DRIVER", ""))
BATCH, WIDTH, STEPS = 9, 40, 6


def serve_and_train() -> None:
    """Prints, for each step, its result and the bytes that it uploaded."""
    import tensorflow as tf

    uploaded = ctypes.CDLL(str(DOUBLE)).frit_double_uploaded_bytes
    weights = tf.Variable(tf.random.stateless_normal([WIDTH, WIDTH], [1, 2], stddev=0.2))

    def loss(x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(tf.tanh(x @ weights) - 0.5))

    def train(x: tf.Tensor) -> tf.Tensor:
        before = loss(x)
        weights.assign_sub(tf.gradients(before, weights)[0])
        return before

    serve = tf.function(loss)
    steps: list[tuple[float, int]] = []
    for function in [serve] * STEPS + [tf.function(train)] * 2 + [serve]:
        start = uploaded()
        result = float(function(tf.random.stateless_normal([BATCH, WIDTH], [len(steps), 0])))
        steps.append((result, uploaded() - start))
    print(json.dumps(steps))


@unittest.skipUnless(DOUBLE.name == "libfrit_driver_double.so" and DOUBLE.exists(), "`make test` builds the double")
class GpuOffloadTest(unittest.TestCase):
    def steps_with(self, flags: str) -> list[tuple[float, ...]]:
        settings = {"FRIT_FLAGS": flags, "TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run([sys.executable, __file__], env=os.environ | settings, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr[-4000:])
        return list(zip(*json.loads(done.stdout), strict=True))

    def test_weights_stay_on_the_device_until_they_change(self) -> None:
        results, uploads = self.steps_with("--auto_jit=on --compile=strict --device=gpu --cache_dir=")
        np.testing.assert_allclose(results, self.steps_with("")[0], rtol=1e-5)
        self.assertGreaterEqual(uploads[0], 4 * (BATCH + WIDTH) * WIDTH)
        self.assertEqual(uploads[STEPS - 1], 4 * BATCH * WIDTH)


if __name__ == "__main__":
    serve_and_train()
