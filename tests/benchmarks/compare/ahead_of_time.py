"""Builds models ahead of time, checks them, and times them in turns with the JIT.

A model's directory holds saved_model and inputs.npz. If it also holds expected.npz, with
TensorFlow's outputs of the first step, the build is checked against those too.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from compare import TOLERANCE, relative_error


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def link(build: Path, program: str) -> Path:
    compiler = os.environ.get("CXX", "c++")
    source = build / f"model_{program}.cc"
    output_of(compiler, "-std=c++20", "-O2", "-pthread", source, build / "libmodel.a", "-o", build / program)
    return build / program


def check(model: Path, build: Path, results: list[dict[str, Any]]) -> float | None:
    """Runs the generated test, and returns the error against TensorFlow if that is known."""
    output_of(link(build, "test"), f"--outputs={build}/")
    if not (model / "expected.npz").exists():
        return None
    actual = {
        result["name"]: np.fromfile(build / f"result_{result['identifier']}", result["dtype"]).reshape(result["shape"])
        for result in results
    }
    return relative_error(actual, dict(np.load(model / "expected.npz")))


def measure(model: Path, build: Path, args: argparse.Namespace) -> bool:
    """Prints a row of the table, and returns whether the results were right."""
    source = [model / "saved_model", "--inputs", model / "inputs.npz", "--json"]
    summary = json.loads(output_of(args.frit, "compile", *source, "--aot", build, "--name=model"))
    error = check(model, build, summary["results"])
    timing = [f"--threads={args.threads}", f"--seconds={args.seconds}"]
    commands: list[list[object]] = [[args.frit, "bench", *source, "--compile=strict"], [link(build, "benchmark")]]
    rounds = [[json.loads(output_of(*each, *timing))["median_ms"] for each in commands] for _ in range(args.rounds)]
    jit, ahead = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = statistics.median(ours / theirs for theirs, ours in rounds)
    shown_error = "" if error is None else f"{error:.0e}"
    print(f"| {model.name} | {jit:.3g} | {ahead:.3g} | {ratio:.2f} | {shown_error} |", flush=True)
    return error is None or error <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL_DIR")
    parser.add_argument("--frit", type=Path, default=Path("build/bin/frit"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each round")
    args = parser.parse_args()
    print("| Model | JIT, ms | Ahead of time, ms | Ratio | Error against TensorFlow |\n|---|---:|---:|---:|---:|")
    all_right = True
    for model in args.models:
        with tempfile.TemporaryDirectory() as build:
            all_right &= measure(model, Path(build), args)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
