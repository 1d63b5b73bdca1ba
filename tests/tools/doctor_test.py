"""`frit doctor` on broken set-ups that need no framework. tests/tensorflow/setup_test.py has the others."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from program import FRIT


class DoctorTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.python = self.scratch / "env" / "bin" / "python"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.scratch / "env"], check=True)

    def doctor(self, status: int, **variables: str) -> dict[str, Any]:
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch), "PYTHONPATH": str(self.scratch), **variables}
        command = [FRIT, "doctor", "--json", f"--python={self.python}"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        answer = json.loads(done.stdout)
        self.assertEqual(answer.pop("ok"), status == 0)
        for subject, finding in answer.items():
            self.assertEqual("remedy" in finding, finding["status"] in ("warning", "problem"), subject)
        return answer

    def test_it_describes_a_machine_without_frameworks(self) -> None:
        answer = self.doctor(0, FRIT_FLAGS="--auto_jit=on --threads=3")
        statuses = {subject: finding["status"] for subject, finding in answer.items()}
        healthy = dict.fromkeys(["frit", "flags", "cpu", "gpu", "cache"], "ok")
        self.assertEqual(statuses, {**healthy, "tensorflow": "absent", "jax": "absent"})
        self.assertEqual(answer["cpu"]["threads"], 3)
        self.assertRegex(answer["gpu"]["arch"], r"^sm_\d+")
        self.assertEqual(answer["cache"]["directory"], str(self.scratch / "frit"))

    def test_flags_that_leave_frit_off(self) -> None:
        for flags in ("", "--report"):
            self.assertIn("--auto_jit=on", self.doctor(0, FRIT_FLAGS=flags)["flags"]["remedy"])

    def test_a_misspelt_flag(self) -> None:
        answer = self.doctor(1, FRIT_FLAGS="--autojit=on")
        self.assertRegex(answer["flags"]["detail"], "--autojit.*--auto_jit")
        self.assertEqual(answer["cpu"]["status"], "ok")

    def test_a_password_is_not_shown(self) -> None:
        subprocess.run([FRIT, "keygen", self.scratch / "key"], check=True, capture_output=True)
        for status, keys in ((1, ""), (0, f"--trusted_keys={self.scratch}/key.public")):
            answer = self.doctor(status, FRIT_FLAGS=f"--remote_cache=redis://:hunter2@127.0.0.1:1 {keys}")
            self.assertNotIn("hunter2", json.dumps(answer))

    def test_a_cache_that_others_can_write(self) -> None:
        (self.scratch / "frit").mkdir()
        (self.scratch / "frit").chmod(0o777)
        cache = self.doctor(0)["cache"]
        self.assertEqual(cache["status"], "warning")
        self.assertIn("chmod go-w", cache["detail"])

    def test_a_missing_driver_matters_only_if_the_gpu_is_asked_for(self) -> None:
        driver = str(self.scratch / "libcuda.so.1")
        self.assertEqual(self.doctor(0, FRIT_CUDA_DRIVER=driver)["gpu"]["status"], "absent")
        self.assertIn(driver, self.doctor(1, FRIT_CUDA_DRIVER=driver, FRIT_FLAGS="--device=gpu")["gpu"]["detail"])

    def test_a_framework_that_fails_by_itself(self) -> None:
        (self.scratch / "numpy.py").write_text("import os, sys; print('no AVX', file=sys.stderr); os._exit(9)")
        (self.scratch / "jax.py").touch()
        jax = self.doctor(1)["jax"]
        self.assertRegex(jax["detail"], "status 9.*no AVX")
        self.assertIn("fails without Frit too", jax["remedy"])

        (self.scratch / "numpy.py").write_text("raise ImportError('the wrong ABI')")
        self.assertIn("ImportError: the wrong ABI", self.doctor(1)["jax"]["detail"])

    def test_a_python_that_is_missing(self) -> None:
        done = subprocess.run([FRIT, "doctor", "--python", self.scratch / "absent"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"cannot run '{self.scratch}/absent'", done.stderr)
