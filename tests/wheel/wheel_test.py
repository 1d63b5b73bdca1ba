"""The wheel that `make wheel` builds, installed beside TensorFlow and JAX and run outside the checkout."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import frit

ROOT = Path(__file__).parents[2]
PACKAGE = Path(frit.__file__).parent
PROGRAM = Path(sys.executable).with_name("frit")
HAS_TENSORFLOW = importlib.util.find_spec("tensorflow") is not None
# What the manylinux standard lets a wheel take from the system.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+))\.so")


class WheelTest(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.elsewhere = Path(directory.name)
        shutil.copytree(ROOT / "examples", self.elsewhere / "examples")

    def output_of(self, *command: str | Path, **variables: str) -> str:
        environment = {**os.environ, **variables}
        done = subprocess.run(command, cwd=self.elsewhere, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def run_compiled(self, example: str, **variables: str) -> str:
        flags = "--auto_jit=on --report=report.json"
        output = self.output_of(sys.executable, f"examples/{example}", FRIT_FLAGS=flags, **variables)
        report = json.loads((self.elsewhere / "report.json").read_text())
        self.assertGreater(report["launches"], 200)
        self.assertEqual(report["fallback_runs"] + report["compile_failures"], 0)
        return output

    def test_it_is_manylinux_2_28(self) -> None:
        (wheel,) = ROOT.glob("dist/frit-*.whl")
        verdict = " ".join(self.output_of(sys.executable, "-m", "auditwheel", "show", wheel).split())
        (glibc,) = re.findall(r'is consistent with the following platform tag: "manylinux_2_(\d+)_x86_64"', verdict)
        self.assertLessEqual(int(glibc), 28)
        self.assertTrue(wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl"), wheel.name)

    def test_it_carries_every_library_that_it_loads(self) -> None:
        for binary in [PACKAGE / "bin/frit", *PACKAGE.glob("_core*.so"), *PACKAGE.parent.glob("jax_plugins/*/*.so")]:
            loaded = dict(re.findall(r"(\S+) => (\S+)", self.output_of("ldd", binary)))
            self.assertIn("libfrit.so.0", loaded)
            for name, path in loaded.items():
                is_ours = Path(path).is_relative_to(PACKAGE.parent)
                is_the_systems = SYSTEM_LIBRARY.match(name) and path.startswith(("/lib", "/usr/lib"))
                self.assertTrue(is_ours or is_the_systems, path)

    def test_each_library_has_its_licence(self) -> None:
        (licenses,) = PACKAGE.parent.glob("frit-*.dist-info/licenses/third_party")
        rows = (line.split() for line in (licenses / "libraries.txt").read_text().splitlines())
        covered = {library.partition(".so")[0]: licenses / folder for library, folder, _ in rows}
        carried = [re.sub(r"-[0-9a-f]{8}\.so.*", "", path.name) for path in PACKAGE.with_name("frit.libs").iterdir()]
        self.assertIn("libprotobuf", carried)
        for library in [*carried, "llvmdev", "libstdcxx"]:
            texts = "".join(path.read_text(errors="replace") for path in covered[library].rglob("*") if path.is_file())
            self.assertIn("copyright", texts.lower(), library)

    def test_the_module_runs_a_model(self) -> None:
        self.assertIn("matches TensorFlow, in 2 launches", self.output_of(sys.executable, "examples/inference.py"))

    def test_the_doctor_is_content(self) -> None:
        answer = json.loads(self.output_of(PROGRAM, "doctor", "--json"))
        self.assertEqual(answer["tensorflow"]["status"], "ok" if HAS_TENSORFLOW else "absent", answer)
        self.assertEqual(answer["jax"]["status"], "ok", answer)

    @unittest.skipUnless(HAS_TENSORFLOW, "TensorFlow has no wheel for this Python")
    def test_keras_learns(self) -> None:
        (accuracy,) = re.findall(r"test accuracy (\S+)", self.run_compiled("keras_training.py"))
        self.assertGreater(float(accuracy), 0.9)

    def test_jax_learns_as_it_does_without_frit(self) -> None:
        def losses(output: str) -> list[float]:
            return [float(loss) for loss in re.findall(r"loss (\S+)", output)]

        expected = losses(self.output_of(sys.executable, "examples/jax_training.py"))
        for platform in ("cpu", "frit"):
            actual = losses(self.run_compiled("jax_training.py", JAX_PLATFORMS=platform))
            self.assertEqual(len(actual), 3)
            for ours, theirs in zip(actual, expected, strict=True):
                self.assertAlmostEqual(ours, theirs, delta=2e-3)
