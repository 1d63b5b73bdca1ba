"""TensorFlow's side of the differences that docs/reference/tensorflow.md lists, where no recorded case can hold it."""

import os
import subprocess
import sys
import unittest


def evaluate(expression: str, threads: int = 1) -> str:
    """In a new process, as oneDNN and the number of threads are chosen when TensorFlow starts."""
    program = f"import tensorflow as tf; from math import nan; print({expression})"
    settings = {"TF_ENABLE_ONEDNN_OPTS": "0", "TF_NUM_INTRAOP_THREADS": str(threads), "FRIT_FLAGS": ""}
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | settings, capture_output=True, check=True)
    return done.stdout.decode().strip()


class DifferencesTest(unittest.TestCase):
    def test_the_rank_of_nan_depends_on_k(self) -> None:
        firsts = "[float(tf.math.top_k([1, nan, 3, 2], k).values[0]) for k in (1, 2)]"
        self.assertEqual(evaluate(firsts), "[3.0, nan]")

    def test_only_some_half_precision_sums_stall(self) -> None:
        sums = "[float(tf.reduce_sum(tf.ones([2500, columns], tf.float16), 0)[0]) for columns in (1, 2)]"
        self.assertEqual(evaluate(sums), "[2500.0, 2048.0]")

    def test_multinomial_depends_on_the_number_of_threads(self) -> None:
        last_row = "tf.random.stateless_categorical(tf.zeros([4000, 50]), 5, [1, 2])[-1].numpy()"
        self.assertNotEqual(evaluate(last_row, threads=1), evaluate(last_row, threads=4))
