"""Trains in Frit, and continues in TensorFlow. FRIT names the program."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf

MODEL = Path(__file__).parents[2] / "examples" / "models" / "regression"


class CheckpointTest(unittest.TestCase):
    def test_tensorflow_restores_what_frit_trained(self) -> None:
        random = np.random.default_rng(1)
        x, y = (random.normal(size=shape).astype(np.float32) for shape in [(37, 3), (37,)])
        expected = tf.saved_model.load(str(MODEL))
        for _ in range(3):
            expected.train(x, y)

        restored = tf.saved_model.load(str(MODEL))
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(f"{scratch}/batch.npz", x=x, y=y)
            command = [os.environ["FRIT"], "run", str(MODEL), "--signature=train", "--steps=3"]
            command += [f"--inputs={scratch}/batch.npz", f"--save={scratch}/trained"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            tf.train.Checkpoint(restored).read(f"{scratch}/trained").assert_nontrivial_match().expect_partial()

        np.testing.assert_allclose(restored.weights.numpy(), expected.weights.numpy(), rtol=1e-5)
        np.testing.assert_allclose(restored.bias.numpy(), expected.bias.numpy(), rtol=1e-5)
