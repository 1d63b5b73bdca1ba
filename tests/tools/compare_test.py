"""`frit compare`, with the program itself standing in for a script."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from program import FRIT, MODELS

ENCODER = MODELS / "encoder"
# It notes its surroundings, and runs a model if Frit is on.
SCRIPT = f"""
import json, os, subprocess, sys
with open("runs", "a") as runs:
    print(json.dumps([os.environ.get("FRIT_FLAGS"), os.environ.get("JAX_PLATFORMS"), sys.argv[1:]]), file=runs)
if "FRIT_FLAGS" in os.environ:
    subprocess.run([{FRIT!r}, "run", "{ENCODER}", "--inputs", "{ENCODER}/inputs.npz", "--steps=3"], check=True)
else:
    ballast = b"x" * (300 << 20)
"""


class CompareTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.scratch / "tmp").mkdir()

    def compare(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "TMPDIR": str(self.scratch / "tmp"), **variables}
        done = subprocess.run(
            [FRIT, "compare", *words], cwd=self.scratch, env=environment, capture_output=True, text=True
        )
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])
        return done

    def runs(self) -> list[list[object]]:
        return [json.loads(line) for line in (self.scratch / "runs").read_text().splitlines()]

    def test_it_reports_both_runs_and_what_stayed_out(self) -> None:
        options = ["--json", "--rounds=2", "--cluster_exclude_ops=Softmax"]
        done = self.compare(*options, "--", sys.executable, "-c", SCRIPT, "--help", "a b", JAX_PLATFORMS="frit")
        self.assertEqual(done.returncode, 0, done.stderr)
        answer = json.loads(done.stdout)
        self.assertAlmostEqual(answer["speedup"], answer["off"]["seconds"] / answer["on"]["seconds"])
        self.assertGreater(answer["off"]["peak_bytes"], 300 << 20)
        self.assertLess(answer["on"]["peak_bytes"], answer["off"]["peak_bytes"])
        self.assertGreaterEqual(answer["stats"]["launches"], 6)
        (softmax,) = answer["outside"]
        self.assertEqual((softmax["ops"], softmax["runs_between_clusters"]), ({"Softmax": 1}, 3))
        self.assertEqual([run[1:] for run in self.runs()], [[on, ["--help", "a b"]] for on in ("frit", None) * 2])
        self.assertEqual([run[0] is None for run in self.runs()], [False, True] * 2)

    def test_a_file_of_flags_reaches_the_script_unchanged(self) -> None:
        cache = self.scratch / "it's \"a\" \\cache #1"
        (self.scratch / "flags").write_text('--cache_dir="it\'s \\"a\\" \\\\cache #1"  # A comment.')
        done = self.compare("--", sys.executable, "-c", SCRIPT, "--json", FRIT_FLAGS="flags")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("times as fast", done.stdout)
        self.assertTrue(list(cache.glob("*/*.frit")))

    def test_each_failure_is_named(self) -> None:
        for words, status, message in [
            (["python", "train.py"], 2, "expected a command after '--'"),
            (["--"], 2, "expected a command after '--'"),
            (["--rounds=0", "--", "true"], 2, "--rounds=0"),
            (["--report=x", "--", "true"], 2, "--report"),
            (["--", "./absent"], 1, "cannot run './absent'"),
            (["--", "sh", "-c", "exit 3"], 1, "with Frit on, 'sh' exited with status 3"),
            (["--", "sh", "-c", "kill -9 $$"], 1, "ended by a signal"),
            (["--", "true"], 1, "frit doctor"),
        ]:
            with self.subTest(words):
                done = self.compare(*words)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(message, done.stderr)
