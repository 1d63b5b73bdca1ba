"""Runs the harnesses in JAX's wheel: `record` under stock JAX, and then `check` under Frit.

python harnesses.py record answers --sample 300
FRIT_FLAGS=--auto_jit=on python harnesses.py check answers
"""

import argparse
import collections
import json
import pathlib
import pickle
import random
import re
import sys
import zlib
from typing import Any

import jax
import numpy as np
from cases import CASES, Case
from counters import counter, declined
from random_cases import random_cases

np.random.seed(0)  # Some harnesses draw their inputs as they are defined.
from jax._src.internal_test_util import test_harnesses  # noqa: E402

# Of each result, relative to the largest element. They are a few roundings of each type.
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-12}
TOLERANCES |= {"complex64": TOLERANCES["float32"], "complex128": TOLERANCES["float64"]}
TYPES = {*TOLERANCES, "bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))}


def arguments_of(harness: Any) -> Any:
    return harness.dyn_args_maker(np.random.RandomState(zlib.crc32(harness.fullname.encode())))


def as_arrays(results: Any) -> list[np.ndarray]:
    leaves = jax.tree.leaves(results)
    return [
        np.array(jax.random.key_data(x) if jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key) else x) for x in leaves
    ]


def mismatch(expected: np.ndarray, actual: np.ndarray) -> str | None:
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    wrong = expected != actual
    if tolerance := TOLERANCES.get(expected.dtype.name):
        wanted, got = expected.astype(np.complex128), actual.astype(np.complex128)
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        wrong = ~np.isclose(got, wanted, rtol=0, atol=tolerance * scale, equal_nan=True)
    if wrong.any():
        return f"{wrong.sum()} of {wrong.size} differ: {actual[wrong][:3]}, not {expected[wrong][:3]}"
    return None


def record(harness: Any) -> dict[str, Any] | None:
    try:
        arguments = arguments_of(harness)
        lowered = jax.jit(harness.dyn_fun).lower(*arguments)
        results = as_arrays(lowered.compile()(*arguments))
    except Exception:
        if isinstance(harness, Case):
            raise
        return None  # Stock JAX lacks it on a CPU.
    is_plain = not re.search(r"stablehlo\.(custom_call(?! @Sharding)|fft)", lowered.as_text())
    return {"results": results, "is_plain": is_plain}


def check(harness: Any, answer: dict[str, Any]) -> tuple[str, str]:
    """Who ran it, or "wrong" or "error" and why."""
    try:
        arguments = arguments_of(harness)
        refused = declined()
        compiled = jax.jit(harness.dyn_fun).lower(*arguments).compile()
        is_whole = declined() == refused
        launches = counter("launches")
        results = jax.block_until_ready(compiled(*arguments))
        is_whole = is_whole and counter("launches") > launches
        problems = [mismatch(*pair) for pair in zip(answer["results"], as_arrays(results), strict=True)]
    except Exception as error:
        return "error", str(error).splitlines()[0]
    if any(problems):
        return "wrong", next(filter(None, problems))
    return "frit" if is_whole else "xla", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("answers", type=pathlib.Path)
    parser.add_argument("--sample", type=int, help="so many, chosen by --seed, instead of all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shard", default="0/1")
    parser.add_argument("--only", default="", help="a pattern in their names")
    parser.add_argument("--random", type=int, default=0, help="also cases.py, and so many random cases of each kind")
    options = parser.parse_args()
    jax.devices()
    harnesses = {h.fullname: h for h in test_harnesses.all_harnesses if np.dtype(h.dtype).name in TYPES}
    names = [name for name in sorted(harnesses) if re.search(options.only, name)]
    if options.sample is not None:
        names = random.Random(options.seed).sample(names, options.sample)
    if options.random:
        own = {case.fullname: case for case in [*CASES, *random_cases(options.seed, options.random)]}
        names += [name for name in own if re.search(options.only, name)]
        harnesses |= own
    shard, shards = map(int, options.shard.split("/"))
    if options.action == "record":
        answers = {name: record(harnesses[name]) for name in names[shard::shards]}
        options.answers.write_bytes(pickle.dumps({name: answer for name, answer in answers.items() if answer}))
        return
    counts: collections.Counter[str] = collections.Counter()
    for name, answer in pickle.loads(options.answers.read_bytes()).items():
        if not re.search(options.only, name):
            continue
        outcome, detail = check(harnesses[name], answer)
        counts[f"{outcome}{'' if answer['is_plain'] else ', with a custom call or FFT'}"] += 1
        if detail or (outcome == "xla" and answer["is_plain"]):
            print(outcome, name, detail, file=sys.stderr, flush=True)
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
