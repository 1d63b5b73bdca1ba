"""Follows each page of the guide as a reader would: every command and every snippet, in order, in one shell."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIRST_PAGE = ROOT / "docs/guide/start.md"  # It installs Frit.


def script_of(page: Path) -> tuple[str, list[str]]:
    """The page as a shell script, and the patterns of the lines that it says will be printed."""
    script, shown = [], []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "sh":
            script.append(text)
        elif language == "console":
            script += re.findall(r"^\$ (.*\n)", text, re.MULTILINE)
            shown += [pattern_of(line) for line in text.splitlines() if line.strip(". ") and line[0] != "$"]
        elif name := re.match(r"(?:#|//) (\S+)\n", text):
            script.append(f"cat > {name[1]} <<'END_OF_FILE'\n{text}END_OF_FILE\n")
        else:
            raise ValueError(f"{page} has a snippet that is no command, and whose first line names no file: {text}")
    return "".join(script), shown


def pattern_of(line: str) -> str:
    """Spacing, and numbers other than 0, vary from run to run, and "..." stands for anything."""
    words = [re.sub(r"(?!0(?!\\\.))\d+(\\\.\d+)*", r"[\\d.]+", re.escape(word)) for word in line.split()]
    return r"\s+".join(words).replace(re.escape("..."), ".*")


class GuideTest(unittest.TestCase):
    def follow(self, page: Path, scratch: Path) -> None:
        shutil.copytree(ROOT / "examples", scratch / "examples")
        shutil.copytree(Path(os.environ["FRIT_BUILD"], "local-wheel"), scratch / "dist")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "XDG_CACHE_HOME": str(scratch / "cache")}
        script, shown = script_of(page)
        self.assertIn("frit", script)
        with open(scratch / "log", "w+", errors="replace") as log:
            command = ["bash", "-euxo", "pipefail", "-c", script]
            shell = subprocess.Popen(
                command, cwd=scratch, env=environment, stdout=log, stderr=log, start_new_session=True
            )
            try:
                status = shell.wait(timeout=900)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)  # A server that the page left running.
            log.seek(0)
            output = log.read()
        self.assertEqual(status, 0, output[-3000:])
        for pattern in shown:
            self.assertTrue(re.search(pattern, output), f"nothing matches {pattern} in {output[-6000:]}")

    def test_each_page(self) -> None:
        pages = sorted(FIRST_PAGE.parent.glob("*.md"), key=lambda page: page != FIRST_PAGE)
        self.assertEqual(pages[0], FIRST_PAGE)
        for page in pages:
            with self.subTest(page.name), tempfile.TemporaryDirectory() as scratch:
                self.follow(page, Path(scratch))
