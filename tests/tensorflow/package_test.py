"""The Python package in one process with TensorFlow, whose protobuf and Abseil are other versions than Frit's."""

import subprocess
import sys
import unittest
from pathlib import Path

MODEL = Path(__file__).parents[2] / "examples" / "models" / "encoder"

SCRIPT = """
import sys
import {}, {}
import numpy as np
import tensorflow as tf

tokens = tf.random.stateless_normal([7, 32], [1, 2])
session = frit.Session(sys.argv[1], "--cache_dir=")
model = tf.saved_model.load(sys.argv[1])
expected = model.encode(tokens)["encoded"]
np.testing.assert_allclose(session.run({{"tokens": tokens}})["encoded"], expected, atol=1e-5)

(result,) = session.prepare("tokens").run_tensors(tokens)
np.testing.assert_allclose(tf.experimental.dlpack.from_dlpack(result.__dlpack__()), expected, atol=1e-5)
"""


class PackageTest(unittest.TestCase):
    def test_either_may_be_imported_first_and_tensors_cross_both_ways(self) -> None:
        for order in [("frit", "tensorflow"), ("tensorflow", "frit")]:
            done = subprocess.run([sys.executable, "-c", SCRIPT.format(*order), MODEL], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
