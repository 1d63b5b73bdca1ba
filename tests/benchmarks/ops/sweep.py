"""Times each compiled op against TensorFlow's kernel, in one process, and prints the worst ratios.

Run it with FRIT_FLAGS="--auto_jit=on --min_cluster_size=1". An op is swept if it is elementwise, or has a recipe.
Its first shape is tried in each type, and the others in the first. The exit status is 1 if a case that takes
TensorFlow long is slower with Frit than `--least` allows.
"""

import argparse
import contextlib
import json
import math
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import frit
import numpy as np
import tensorflow as tf
from recipes import RECIPES, Arguments, Data, Recipe, elementwise
from tensorflow.python.framework import op_def_registry

TYPES = {"f32": tf.float32, "f64": tf.float64, "f16": tf.float16, "bf16": tf.bfloat16, "i32": tf.int32, "i64": tf.int64,
         "u8": tf.uint8, "c64": tf.complex64, "bool": tf.bool}  # fmt: skip
ROUNDS, ROUND_SECONDS, LONG_SECONDS = 3, 0.003, 0.3e-3


@dataclass(frozen=True)
class Timing:
    case: str
    theirs: float
    ours: float

    @property
    def gain(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        return f"{self.gain:6.2f} {1e3 * self.theirs:8.2f} {1e3 * self.ours:8.2f}  {self.case}"


def call_of(op: str, arguments: Arguments, *, compiled: bool) -> Callable[[], Any]:
    """The op as a function of the arrays among its arguments, after one call."""
    flat = tf.nest.flatten(arguments)
    fed = [i for i, value in enumerate(flat) if isinstance(value, np.ndarray)]

    def apply(*tensors: tf.Tensor) -> Any:
        given = dict(zip(fed, tensors, strict=True))
        values = [given.get(i, value) for i, value in enumerate(flat)]
        with contextlib.nullcontext() if compiled else tf.xla.experimental.jit_scope(compile_ops=False):
            return getattr(tf.raw_ops, op)(**tf.nest.pack_sequence_as(arguments, values))

    tensors = [tf.constant(flat[i]) for i in fed]
    function = tf.function(apply, autograph=False).get_concrete_function(*tensors)

    def call() -> Any:
        return function(*tensors)

    call()
    return call


def median_seconds(call: Callable[[], Any]) -> float:
    times: list[float] = []
    while sum(times) < ROUND_SECONDS:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def time_case(op: str, dtype: str, arguments: Arguments, least: float) -> Timing | None:
    """Nothing if TensorFlow refuses the case, or Frit leaves it to TensorFlow."""
    launches = frit.stats()["launches"]
    try:
        calls = [call_of(op, arguments, compiled=False)]
    except (TypeError, ValueError, tf.errors.OpError):
        return None
    assert frit.stats()["launches"] == launches, f"{op} was compiled on TensorFlow's side"
    calls.append(call_of(op, arguments, compiled=True))
    if frit.stats()["launches"] == launches:
        return None
    best = [math.inf, math.inf]
    # A loss may be noise, and so gets more rounds.
    for done in range(4 * ROUNDS):
        best = [min(before, median_seconds(call)) for before, call in zip(best, calls, strict=True)]
        if done + 1 >= ROUNDS and best[0] >= least * best[1]:
            break
    shown = tf.nest.map_structure(lambda x: "x".join(map(str, x.shape)) if isinstance(x, np.ndarray) else x, arguments)
    return Timing(f"{op} {dtype} " + re.sub(r"[' ]", "", ";".join(map(str, shown.values())))[:90], *best)


def recipe_for(op: str) -> Recipe | None:
    if op in RECIPES:
        return RECIPES[op]
    definition = op_def_registry.get(op)
    if definition is None or definition.is_stateful or len(definition.output_arg) != 1 or not hasattr(tf.raw_ops, op):
        return None
    inputs = definition.input_arg
    is_uniform = len({(arg.type, arg.type_attr) for arg in inputs}) == 1 and not any(arg.number_attr for arg in inputs)
    is_product = re.search("MatMul|Conv|Diag|Bias|Broadcast|Cross|Softmax", op)
    return elementwise([arg.name for arg in inputs]) if is_uniform and not is_product else None


def sweep(op: str, types: list[str], recipe: Recipe, least: float) -> Iterator[Timing]:
    shapes = recipe.shapes
    for name in types:
        data = Data(np.dtype(TYPES[name].as_numpy_dtype))
        cases = (
            time_case(op, name, arguments, least) for shape in shapes for arguments in recipe.variants(data, shape)
        )
        for timing in filter(None, cases):
            shapes = recipe.shapes[:1]
            yield timing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the ops' names")
    parser.add_argument("--frit", default="frit", help="the program, which lists the ops")
    parser.add_argument("--types", nargs="+", default=list(TYPES), choices=TYPES)
    parser.add_argument("--least", type=float, default=0.9)
    parser.add_argument("--worst", type=int, default=40, help="how many cases to print")
    options = parser.parse_args()

    timings: list[Timing] = []
    unswept = []
    for entry in json.loads(subprocess.check_output([options.frit, "ops", "--json"]))["ops"]:
        op = entry["name"]
        if not entry["compiled"] or not re.search(options.pattern, op):
            continue
        listed = set(entry["types"].split(";")[0].split())
        if not listed & set(TYPES) or entry["types"].startswith(("Tidx", "Tpaddings")):
            listed = set(TYPES)
        recipe = recipe_for(op)
        found = list(sweep(op, [t for t in options.types if t in listed], recipe, options.least)) if recipe else []
        timings += found
        if not found:
            unswept.append(op)
    long = sorted((t for t in timings if t.theirs > LONG_SECONDS or t.ours > LONG_SECONDS), key=lambda t: t.gain)
    losses = [t for t in long if t.gain < options.least]
    print("  gain   TF, ms Frit, ms  case", *long[: options.worst], sep="\n")
    print("Not swept:", *unswept)
    mean = statistics.geometric_mean(t.gain for t in long)
    print(
        f"{len(timings)} cases. The {len(long)} long ones gain {mean:.2f} times, "
        f"and {len(losses)} are below {options.least}."
    )
    return 1 if losses else 0


if __name__ == "__main__":
    sys.exit(main())
