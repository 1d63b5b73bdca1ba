"""The flag works, or says why not, wherever TensorFlow and Frit are installed; and `frit doctor` names the remedy."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

(WHEEL,) = Path(os.environ["FRIT_BUILD"], "local-wheel").glob("frit-*.whl")
INSTALLED_PROGRAM = Path(sys.executable).with_name("frit")
ONE_STEP = """
import tensorflow as tf
tf.function(lambda x: tf.tanh(x @ x) * 0.5 + x)(tf.ones([256, 256]))
"""


class SetupTest(unittest.TestCase):
    scratch: Path
    bare_python: Path

    @classmethod
    def setUpClass(cls) -> None:
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.scratch = Path(directory.name)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", cls.scratch / "bare"], check=True)
        cls.bare_python = cls.scratch / "bare" / "bin" / "python"
        # TensorFlow sees only its path, so a link stands in for a minute of `pip install --target`.
        spec = importlib.util.find_spec("tensorflow")
        assert spec is not None and spec.origin is not None
        (cls.scratch / "tensorflow_target").symlink_to(Path(spec.origin).parents[1])
        install = ["install", "--quiet", "--no-deps", "--no-compile", f"--target={cls.scratch}/frit_target", str(WHEEL)]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True, stderr=subprocess.DEVNULL)
        (cls.scratch / "other").mkdir()
        (cls.scratch / "other" / "sitecustomize.py").write_text("print('the other sitecustomize ran')")

    def run_with(self, folders: list[str], *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        path = os.pathsep.join(str(self.scratch / folder) for folder in folders)
        environment = {**os.environ, "PYTHONPATH": path, "FRIT_FLAGS": "--auto_jit=on --report", **variables}
        return subprocess.run(command, env=environment, cwd=self.scratch, capture_output=True, text=True)

    def doctor(self, folders: list[str], *options: str, **variables: str) -> dict[str, Any]:
        done = self.run_with(folders, INSTALLED_PROGRAM, "doctor", "--json", *options, **variables)
        finding = json.loads(done.stdout.splitlines()[-1])["tensorflow"]
        self.assertEqual(done.returncode, int(finding["status"] == "problem"), done.stdout)
        return finding

    def assert_launched(self, done: subprocess.CompletedProcess[str]) -> None:
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"in 1 launches")

    def test_tensorflow_alone_in_a_target(self) -> None:
        finding = self.doctor(["tensorflow_target"])
        self.assertEqual((finding["status"], finding["launches"]), ("ok", 1))
        self.assertEqual(finding["path"], str(self.scratch / "tensorflow_target" / "tensorflow"))
        self.assertTrue(Path(finding["plugin"]).is_relative_to(Path(sys.prefix).resolve()))

    def test_both_in_targets_and_another_sitecustomize_still_runs(self) -> None:
        done = self.run_with(["frit_target", "tensorflow_target", "other"], self.bare_python, "-c", ONE_STEP)
        self.assert_launched(done)
        self.assertEqual(done.stdout, "the other sitecustomize ran\n")

    def test_where_python_runs_nothing_of_frits_both_remedies_work(self) -> None:
        folders = ["other", "frit_target", "tensorflow_target"]
        finding = self.doctor(folders, f"--python={self.bare_python}")
        self.assertIn("did not load Frit's plugin", finding["detail"])
        self.assertIn("import frit", finding["remedy"])
        for script in ("import frit" + ONE_STEP, "import tensorflow, frit" + ONE_STEP):
            self.assert_launched(self.run_with(folders, self.bare_python, "-c", script))
        setting = dict(re.findall(r"set (\w+)=(\S+)", finding["remedy"]))
        self.assert_launched(self.run_with(folders, self.bare_python, "-c", ONE_STEP, **setting))

    def test_frit_is_installed_for_another_python(self) -> None:
        finding = self.doctor(["tensorflow_target"], f"--python={self.bare_python}")
        self.assertEqual(finding["status"], "problem")
        self.assertIn(f"{self.bare_python} -m pip install", finding["remedy"])

    def test_another_graph_plugin(self) -> None:
        rival = self.scratch / "rival.so"
        source = Path(__file__).with_name("plugin") / "rival.c"
        subprocess.run([os.environ.get("CC", "cc"), "-shared", "-fPIC", source, "-o", rival], check=True)
        finding = self.doctor([], TF_PLUGGABLE_DEVICE_LIBRARY_PATH=str(rival))
        self.assertEqual(finding["status"], "problem")
        self.assertIn(f"'{rival}' is a graph plugin too", finding["detail"])

    def test_flags_that_come_after_the_import(self) -> None:
        script = "import os, tensorflow; os.environ['FRIT_FLAGS'] = '--auto_jit=on'"
        done = self.run_with([], sys.executable, "-c", script, FRIT_FLAGS="")
        self.assertIn("FRIT_FLAGS was set after TensorFlow was imported", done.stderr)

    def test_starting_python_loads_nothing(self) -> None:
        script = "import sys; print(sorted(name for name in sys.modules if 'frit' in name or name == 'ctypes'))"
        done = self.run_with([], sys.executable, "-c", script)
        self.assertEqual((done.stdout, done.stderr), ("['_frit_autoload']\n", ""))
