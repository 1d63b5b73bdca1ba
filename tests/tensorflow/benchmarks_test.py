"""The benchmarks' comparison: what it counts as right, how it survives an engine, and what it publishes."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "tests/benchmarks/compare"
sys.path.append(str(SCRIPTS))

import compare  # noqa: E402
import publish  # noqa: E402
from results import Comparison, Result  # noqa: E402

# Runs the real program, but misbehaves on the models whose names ask for it.
FAULTY_FRIT = """#!{python}
import subprocess, sys, numpy as np
if "/crash/" in sys.argv[2]:
    sys.exit(3)
subprocess.run([{frit!r}, *sys.argv[1:]], check=True)
if "/wrong/" in sys.argv[2] and "--outputs" in sys.argv:
    path = sys.argv[sys.argv.index("--outputs") + 1]
    np.savez(path, **{{name: array * 1.01 for name, array in np.load(path).items()}})
"""


class BenchmarksTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_error_is_infinite_unless_the_outputs_can_be_compared(self) -> None:
        expected = {"y": np.array([3.0, 4.0]), "class": np.array([1000000])}
        self.assertEqual(compare.relative_error(expected, expected), 0)
        self.assertAlmostEqual(compare.relative_error(expected | {"y": np.array([3.0, 4.5])}, expected), 0.1)
        for change in ({"y": np.array([3.0, np.nan])}, {"y": np.array([[3.0, 4.0]])}, {"class": np.array([1000001])}):
            self.assertEqual(compare.relative_error(expected | change, expected), math.inf)
        self.assertEqual(compare.relative_error({"y": expected["y"]}, expected), math.inf)

    def test_an_engine_that_fails_on_one_model_still_runs_the_next(self) -> None:
        example, names = ROOT / "examples/models/encoder", ["crash", "wrong", "right"]
        for name in names:
            shutil.copytree(example, self.scratch / name / "saved_model")
            shutil.copy(example / "inputs.npz", self.scratch / name)
        program, output = self.scratch / "frit", self.scratch / "results.json"
        program.write_text(FAULTY_FRIT.format(python=sys.executable, frit=os.environ["FRIT"]))
        program.chmod(0o755)
        options = ["--engines=frit", f"--frit={program}", "--rounds=2", "--seconds=0.01", "--timeout=300"]
        command = [sys.executable, str(SCRIPTS / "compare.py"), *names, *options, f"--json={output}"]
        done = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, timeout=900)

        self.assertEqual(done.returncode, 1, done.stderr)
        comparison = Comparison.read(output)
        failures = [comparison.models[name]["frit"].failure for name in names]
        reasons = ["frit run ended with status 3", "wrong result, with a relative error of 1e-02", None]
        self.assertEqual(failures, reasons)
        self.assertEqual([sorted(comparison.step_ms(name)) for name in names], [["tf"], ["tf"], ["frit", "tf"]])

    def copy_pages(self) -> list[Path]:
        (self.scratch / "docs").mkdir(exist_ok=True)
        return [Path(shutil.copy(ROOT / page, self.scratch / page)) for page in ("docs/performance.md", "README.md")]

    def test_publishing_fills_the_page_and_keeps_names_as_text(self) -> None:
        page, readme = self.copy_pages()
        times = {"tf": 12.0, "openvino": 3.0, "frit-plugin": 4.0, "frit": 6.0}
        results = {engine: Result(first_call_ms=99, round_ms=[time]) for engine, time in times.items()}
        results["onnxruntime"] = Result("wrong result", round_ms=[0.1])
        Comparison("A machine.", {"<b>&": results}).write(self.scratch / "models.json")
        publish.publish(self.scratch, "models", self.scratch / "models.json")

        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.read_text().splitlines()]
        # The plugin's rival is TensorFlow, and Frit's is the fastest that was right.
        self.assertIn([r"\<b\>\&", "12.0", "-", "**3.00**", "4.00", "6.00", "3.00", "0.50"], rows)
        texts = [element.text for element in ElementTree.parse(self.scratch / "docs/speed.svg").iter()]
        self.assertIn("<b>&", texts)
        self.assertIn("0.50×", texts)
        self.assertRegex(readme.read_text(), r"with Frit is 3\.0 times.*\n.*no Python, is 0\.5 times")

    def test_each_other_part_has_its_place(self) -> None:
        page, readme = self.copy_pages()
        times = {str(off): {"off_ms": off, "on_ms": 1, "off_first_s": 1, "on_first_s": 1} for off in (7, 77)}
        results = self.scratch / "results"
        results.write_text(json.dumps(times))
        for part in ("programs", "jax"):
            publish.publish(self.scratch, part, results)
        self.assertEqual(readme.read_text().count("**42.0 times as fast** at the median, and from 7.0 to 77.0"), 2)
        for part in ("quantized", "scale", "soak", "fleet"):
            results.write_text(f"what {part} printed")
            publish.publish(self.scratch, part, results)
            self.assertIn(f"{publish.machine()}\n\nwhat {part} printed", page.read_text())

    def test_a_kernel_with_a_wrong_result_is_not_published(self) -> None:
        failed = {"name": "Gemm/square", "error_occurred": True, "error_message": "it differs"}
        (self.scratch / "kernels.json").write_text(json.dumps({"benchmarks": [failed]}))
        with self.assertRaisesRegex(ValueError, "Gemm/square failed: it differs"):
            publish.publish(self.scratch, "kernels", self.scratch / "kernels.json")


if __name__ == "__main__":
    unittest.main()
