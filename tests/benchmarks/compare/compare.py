"""Times models under TensorFlow, its rivals and Frit, and checks each against plain TensorFlow.

Each engine has its own process. They take turns at short rounds, so that a change in the machine's
speed touches all alike. The exit status is 1 if plain TensorFlow or Frit fails on a model.
"""

import argparse
import importlib.metadata
import importlib.util
import math
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import tables
from engines import ENGINES
from results import REFERENCE, RIVALS, Comparison, Result
from worker import EngineError, Worker

TOLERANCE = 2e-4


def relative_error(actual: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> float:
    """Of the worst output, in the L2 norm. A missing, misshapen or non-finite output gives infinity."""
    worst = 0.0
    for name, want in expected.items():
        if name not in actual or actual[name].shape != want.shape:
            return math.inf
        if np.array_equal(actual[name], want):
            continue
        if want.dtype.kind not in "fc":
            return math.inf
        wide = want.astype(np.result_type(want, np.float64))
        error = float(np.linalg.norm(actual[name] - wide) / (np.linalg.norm(wide) or 1.0))
        worst = max(worst, math.inf if math.isnan(error) else error)
    return worst


@contextmanager
def recording_failure(result: Result) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        result.failure = str(error)


def check(result: Result, outputs: Path, expected: Path) -> None:
    error = relative_error(dict(np.load(outputs)), dict(np.load(expected)))
    result.relative_error = error if math.isfinite(error) else None
    if error > TOLERANCE:
        result.failure = f"wrong result, with a relative error of {error:.0e}"


def measure(model: Path, workers: list[Worker], args: argparse.Namespace, scratch: Path) -> dict[str, Result]:
    """The first worker is the reference."""
    results = {worker.name: Result() for worker in workers}

    def standing() -> list[Worker]:
        return [worker for worker in workers if not results[worker.name].failure]

    for worker in workers:  # Loading is not timed, so they all do it at once.
        worker.send("open", str(model), args.threads, str(args.frit))
    for worker in workers:
        with recording_failure(results[worker.name]):
            worker.receive()
    for worker in standing():
        result, outputs = results[worker.name], scratch / f"{worker.name}.npz"
        with recording_failure(result):
            if results[REFERENCE].failure:
                raise EngineError("there is no result of TensorFlow's to check it against")
            result.first_call_ms = worker.call("start", str(outputs), limit=args.timeout)
            check(result, outputs, scratch / f"{REFERENCE}.npz")
    for turn in range(args.rounds):
        for worker in standing()[:: -1 if turn % 2 else 1]:
            with recording_failure(result := results[worker.name]):
                result.round_ms.append(worker.call("time_steps", args.seconds, limit=args.timeout + args.seconds))
    for worker in workers:
        worker.close_model()
    return results


def describe_setup(args: argparse.Namespace) -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = {"tensorflow-cpu": "TensorFlow", "tensorflow": "TensorFlow"}
    packages |= {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
    installed = {found.name.replace("_", "-"): found.version for found in importlib.metadata.distributions()}
    versions = [f"{title} {installed[package]}" for package, title in packages.items() if package in installed]
    return (
        f"CPU: {cpu[1] if cpu else platform.machine()}. Threads: {args.threads}. "
        f"Rounds: {args.rounds} of {args.seconds:g} s. Versions: {', '.join(versions)}."
    )


def parse_arguments() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="DIR", help="holds saved_model/ and inputs.npz")
    parser.add_argument("--engines", metavar="A,B", help=f"of {', '.join(ENGINES)}; default: all that are installed")
    parser.add_argument("--frit", type=Path, default=Path("build/bin/frit"), help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=cores, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=0.3, help="of each round; default: %(default)s")
    parser.add_argument("--timeout", type=float, default=20, help="for an engine's first steps; default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    args = parser.parse_intermixed_args()
    if min(args.rounds, args.seconds, args.timeout) <= 0 or not 1 <= args.threads <= cores:
        parser.error(f"--rounds, --seconds and --timeout must be positive, and --threads from 1 to {cores}")
    for path in (model / part for model in args.models for part in ("saved_model", "inputs.npz")):
        if not path.exists():
            parser.error(f"there is no {path}")
    args.models = [model.resolve() for model in args.models]
    if len({model.name for model in args.models}) < len(args.models):
        parser.error("the models' directories must have different names")
    try:
        args.engines = choose_engines(args.engines.split(",") if args.engines else [], args.frit)
    except ValueError as error:
        parser.error(str(error))
    return args


def choose_engines(named: list[str], program: Path) -> list[str]:
    chosen = []
    for name in dict.fromkeys([REFERENCE, *(named or ENGINES)]):
        if name not in ENGINES:
            raise ValueError(f"there is no engine {name!r}; the engines are {', '.join(ENGINES)}")
        lacking = [f"the module {module}" for module in ENGINES[name].modules if not importlib.util.find_spec(module)]
        lacking += [str(program)] if name == "frit" and not program.is_file() else []
        if not lacking:
            chosen.append(name)
        elif name in (REFERENCE, *named):
            raise ValueError(f"{name} needs {' and '.join(lacking)}")
        else:
            print(f"Leaving out {name}, which needs {' and '.join(lacking)}", file=sys.stderr)
    return chosen


def main() -> int:
    args = parse_arguments()
    # Some pools ignore their settings, but none can leave these CPUs.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    comparison = Comparison(describe_setup(args))
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        workers = [Worker(name) for name in args.engines]
        for worker in workers:
            cleanup.callback(worker.end)
        for model in args.models:
            print(f"Timing {model.name}", file=sys.stderr)
            comparison.models[model.name] = measure(model, workers, args, scratch)
            if args.json:
                comparison.write(args.json)
    parts = [comparison.setup, tables.steps(comparison), tables.first_calls(comparison), tables.failures(comparison)]
    print("\n\n".join(filter(None, parts)))
    essential = (REFERENCE, *RIVALS)
    return any(row[name].failure for row in comparison.models.values() for name in essential if name in row)


if __name__ == "__main__":
    sys.exit(main())
