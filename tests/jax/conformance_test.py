"""A seeded sample of JAX's harnesses, our own cases and small programs agree with stock JAX."""

import json
import tempfile
import unittest
from pathlib import Path

from entrances import DEVICE, LAUNCH_NODES, STOCK, python

WIDE = {"JAX_ENABLE_X64": "1"}


class HarnessTest(unittest.TestCase):
    arguments: tuple[str | Path, ...]

    @classmethod
    def setUpClass(cls) -> None:
        answers = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "answers"
        cls.arguments = answers, "--sample=200", "--random=10", "--seed=1"
        python(STOCK | WIDE, "harnesses.py", "record", *cls.arguments)

    def check(self, setting: dict[str, str]) -> list[str]:
        """Gives the errors."""
        done = python(setting | WIDE, "harnesses.py", "check", *self.arguments)
        counts = json.loads(done.stdout)
        self.assertFalse([outcome for outcome in counts if outcome.startswith("wrong")], done.stderr)
        self.assertGreater(counts["frit"], 0.9 * sum(counts.values()), done.stderr)
        return [line for line in done.stderr.splitlines() if line.startswith("error")]

    def test_launch_nodes(self) -> None:
        self.assertEqual(self.check(LAUNCH_NODES), [])

    def test_device_agrees_or_names_the_other_entrance(self) -> None:
        for error in self.check(DEVICE):
            self.assertIn("--auto_jit=on", error)


class LibraryTest(unittest.TestCase):
    def test_flax_numpyro_and_keras(self) -> None:
        expected = json.loads(python(STOCK, "libraries.py").stdout)
        for setting in LAUNCH_NODES, DEVICE:
            actual = json.loads(python(setting, "libraries.py").stdout)
            self.assertGreater(actual.pop("launches"), 0)
            for name, numbers in actual.items():
                with self.subTest(setting=setting, program=name):
                    for wanted, got in zip(expected[name], numbers, strict=True):
                        self.assertAlmostEqual(got, wanted, delta=1e-3 * (1 + abs(wanted)))
