"""Runs the program that FRIT names."""

import os
import subprocess
from pathlib import Path

FRIT = os.environ["FRIT"]
MODELS = Path(__file__).parents[2] / "examples" / "models"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed: {done.stdout}{done.stderr}")
    return done


def node(name: str, op: str, *inputs: str, attr: str = "T") -> str:
    """One node of a text GraphDef, on floats."""

    def quoted(text: str) -> str:
        return '"' + "".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) + '"'

    fields = [f"name: {quoted(name)}", f"op: {quoted(op)}", *(f"input: {quoted(source)}" for source in inputs)]
    return f'node {{ {" ".join(fields)} attr {{ key: "{attr}" value {{ type: DT_FLOAT }} }} }}\n'
