"""The package, as pip installs it in an environment without TensorFlow."""

import importlib.metadata
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import frit
from graphs import EXAMPLES, MODELS

PACKAGE = Path(frit.__file__).parent


def output_of(*command: str | Path) -> str:
    with tempfile.TemporaryDirectory() as elsewhere:
        return subprocess.run(command, cwd=elsewhere, check=True, stdout=subprocess.PIPE, text=True).stdout


class WheelTest(unittest.TestCase):
    def test_the_example_runs_without_tensorflow(self) -> None:
        self.assertIsNone(importlib.util.find_spec("tensorflow"))
        self.assertIn("matches TensorFlow, in 2 launches", output_of(sys.executable, EXAMPLES / "inference.py"))

    def test_it_brings_the_program(self) -> None:
        program = Path(sys.executable).with_name("frit")
        self.assertEqual(output_of(program, "--version"), f"frit {importlib.metadata.version('frit')}\n")
        model = MODELS / "encoder"
        report = json.loads(output_of(program, "run", model, "--inputs", model / "inputs.npz", "--json"))
        self.assertEqual(report["stats"]["launches"], 1)

    def test_the_stubs_describe_the_extension(self) -> None:
        self.assertTrue((PACKAGE / "py.typed").exists())
        stubs = (PACKAGE / "_core.pyi").read_text()
        declared = set(re.findall(r"^ *(?:def|class) ([A-Za-z]\w*)", stubs, re.MULTILINE))
        members = {name: value for name, value in vars(frit._core).items() if not name.startswith("_")}
        methods = {name for value in members.values() if isinstance(value, type) for name in vars(value)}
        self.assertEqual(declared, {name for name in {*members, *methods} if not name.startswith("_")})
