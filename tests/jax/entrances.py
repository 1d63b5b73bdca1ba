"""Runs the scripts in programs/ under stock JAX, or through one of Frit's entrances."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
STOCK = {"JAX_PLATFORMS": "cpu"}
LAUNCH_NODES = {"FRIT_FLAGS": "--auto_jit=on"}
DEVICE = {"JAX_PLATFORMS": "frit"}


def python(setting: dict[str, str], *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_"))}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment | setting, cwd=PROGRAMS, capture_output=True, text=True, timeout=900)
    if done.returncode != 0:
        raise AssertionError(f"{arguments} under {setting} ended with {done.returncode}:\n{done.stderr[-6000:]}")
    return done
