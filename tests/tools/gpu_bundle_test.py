"""The GPU bundle's script, around stand-ins for the programs that it starts."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "gpu_bundle" / "run"
PARTS = ("filter=DriverDoubleTest", "filter=-DriverDoubleTest", "--error-exitcode", "--benchmark", "time_programs.py")


class GpuBundleTest(unittest.TestCase):
    def run_with(self, failing: str) -> tuple[int, str]:
        """The script's status and the calls that it made, if those that contain `failing` fail."""
        with tempfile.TemporaryDirectory() as directory:
            calls = Path(directory, "calls")
            for name in ("frit_gpu_suite", "compute-sanitizer", "python3"):
                stand_in = Path(directory, name)
                stand_in.write_text(f'#!/bin/bash\necho "$*" >>{calls}\n[[ "$*" != *"{failing}"* ]]\n')
                stand_in.chmod(0o755)
            variables = os.environ | {"PATH": f"{directory}:{os.environ['PATH']}"}
            done = subprocess.run([shutil.copy(SCRIPT, directory)], env=variables, capture_output=True)
            return done.returncode, calls.read_text()

    def test_every_part_runs_whichever_fails(self) -> None:
        for failing in (*PARTS, "nothing at all"):
            with self.subTest(failing):
                status, calls = self.run_with(failing)
                self.assertEqual(status, int(failing in PARTS))
                self.assertEqual([part for part in PARTS if part not in calls], [])
