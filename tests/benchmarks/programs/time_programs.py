"""Times whole programs with FRIT_FLAGS=--auto_jit=on against the same without, or with other variables."""

import argparse
import importlib
import json
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

FIRST_STEPS, ROUNDS, ROUND_SECONDS = 3, 5, 0.1
TOLERANCE = 5e-3  # Training lets rounding grow.

# Of the program that this process runs.
step: Callable[[], Any]


def side(settings: list[str], cache: str) -> ProcessPoolExecutor:
    """A process of its own, since TensorFlow reads the flags when it is imported."""
    variables = {"FRIT_FLAGS": "", "XDG_CACHE_HOME": cache, "TF_CPP_MIN_LOG_LEVEL": "3"}
    # Downloaded models outlive the cache of compiled code.
    variables["HF_HOME"] = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    variables.update(setting.partition("=")[::2] for setting in settings)
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_variables, (variables,))


def set_variables(variables: dict[str, str]) -> None:
    os.environ.update(variables)


def names(suite: str) -> list[str]:
    return list(importlib.import_module(suite).PROGRAMS)


def begin(suite: str, name: str) -> tuple[float, np.ndarray]:
    """The seconds that the first steps take, and the last one's result."""
    global step
    step = importlib.import_module(suite).PROGRAMS[name]()
    start = time.perf_counter()
    results = [step() for _ in range(FIRST_STEPS)]
    return time.perf_counter() - start, np.asarray(results[-1], np.float64)


def time_steps(count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return (time.perf_counter() - start) / count


def measure(suite: str, name: str, without: list[str], with_frit: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache, side(without, cache) as off, side(with_frit, cache) as on:
        (off_first, expected), (on_first, actual) = (
            pool.submit(begin, suite, name).result() for pool in (off, on)
        )
        if not np.linalg.norm(actual - expected) <= TOLERANCE * np.linalg.norm(expected):
            raise ValueError(f"the results differ: {actual} for {expected}")
        # Both take the same steps, and so see the same shapes.
        once = [pool.submit(time_steps, 1).result() for pool in (off, on)]
        count = 1 + int(ROUND_SECONDS / min(once))
        rounds = [[pool.submit(time_steps, count).result() for pool in (off, on)] for _ in range(ROUNDS)]
    off_ms, on_ms = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
    return {"off_ms": off_ms, "on_ms": on_ms, "off_first_s": off_first, "on_first_s": on_first}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="times only the programs whose names match")
    parser.add_argument("--suite", default="programs", help="the module that has the programs, such as jax_programs")
    parser.add_argument("--off", nargs="+", default=[], metavar="NAME=VALUE")
    parser.add_argument("--on", nargs="+", default=["FRIT_FLAGS=--auto_jit=on"], metavar="NAME=VALUE")
    parser.add_argument("--json", type=Path, metavar="FILE")
    args = parser.parse_args()
    with side(args.off, tempfile.gettempdir()) as pool:
        chosen = [name for name in pool.submit(names, args.suite).result() if re.search(args.pattern, name)]
    rows = {}
    for name in chosen:
        try:
            row = rows[name] = measure(args.suite, name, args.off, args.on)
        except Exception as error:  # One program's failure should not cost the rest of the table.
            print(f"{name}: {error}", file=sys.stderr)
            continue
        line = "{:38} {off_ms:8.1f} ms off, {on_ms:8.1f} on: {:5.2f}x; at first {off_first_s:.2f} s, {on_first_s:.2f}"
        print(line.format(name, row["off_ms"] / row["on_ms"], **row), flush=True)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    sys.exit(len(rows) < len(chosen))


if __name__ == "__main__":
    main()
