"""The program among other tools: terminals, shells, gdb and perf's map."""

import contextlib
import json
import os
import pty
import re
import subprocess
import unittest
from pathlib import Path

from program import FRIT, MODELS, run

ENCODER = MODELS / "encoder"


def bash_completes(line: str) -> list[str]:
    script = 'eval "$("$0" completion bash)"; COMP_LINE=$1 COMP_POINT=${#1}; _frit "$0"; echo "${COMPREPLY[@]}"'
    return run("bash", "-c", f"COMP_WORDBREAKS==; {script}", FRIT, line).stdout.split()


class TerminalTest(unittest.TestCase):
    def test_progress_is_shown_on_a_terminal_only_and_then_erased(self) -> None:
        command = [FRIT, "bench", str(ENCODER), "--seconds=2", "--json"]
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        environment = {**os.environ, "TERM": "xterm"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as bench:
            os.close(terminal)
            shown = b""
            with contextlib.suppress(OSError):  # How a terminal's end is reported.
                while chunk := os.read(screen, 4096):
                    shown += chunk
            self.assertIn("median_ms", json.loads(bench.communicate()[0]))
        self.assertRegex(shown, rb"frit: measuring, \d+ s")
        self.assertTrue(shown.endswith(b"\r\x1b[K"))
        self.assertEqual(run(*command).stderr, "")

    def test_bash_completes_commands_options_and_values(self) -> None:
        self.assertEqual(bash_completes("frit ex"), ["explain"])
        self.assertEqual(bash_completes("frit bench model --pro"), ["--profile"])
        self.assertEqual(bash_completes("frit run model --compile=l"), ["lazy"])
        self.assertEqual(bash_completes("frit run model --device "), ["cpu", "gpu"])
        self.assertEqual(bash_completes("frit completion z"), ["zsh"])
        self.assertEqual(bash_completes("frit run --inputs "), [])

    def test_gdb_knows_each_kernel_by_the_name_in_the_profile(self) -> None:
        command = [FRIT, "bench", str(ENCODER), "--seconds=0.01"]
        kernel = json.loads(run(*command, "--profile", "--json").stdout)["profile"]["kernels"][0]["name"]
        steps = ["set debuginfod enabled off", "set breakpoint pending on", f"break frit_{kernel}", "run", "frame"]
        shown = run("gdb", "-batch", "-nx", *(f"-ex={step}" for step in steps), "--args", *command).stdout
        self.assertRegex(shown, rf"#0 .* in frit_{kernel} ")

    def test_perf_gets_a_map_only_on_request(self) -> None:
        for flag in ("on", "off"):
            command = [FRIT, "bench", str(ENCODER), "--seconds=0.01", "--profile", "--json", f"--perf_map={flag}"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
                kernels = json.loads(bench.communicate()[0])["profile"]["kernels"]
            file = Path(f"/tmp/perf-{bench.pid}.map")
            self.addCleanup(file.unlink, missing_ok=True)
            self.assertEqual(file.exists(), flag == "on")
            if flag == "on":
                named = re.findall(r"^[0-9a-f]+ [1-9a-f][0-9a-f]* frit_(\w+)$", file.read_text(), re.MULTILINE)
                self.assertLessEqual({kernel["name"] for kernel in kernels}, set(named))
