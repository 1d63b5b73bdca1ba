"""Writes tests/codegen/stablehlo/recorded.npz: modules, their inputs and stock JAX's answers, each as bytes.

JAX_ENABLE_X64=1 python tests/jax/programs/record_fixtures.py
"""

import pathlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from cases import CASES, Case, floats
from jax.extend.mlir import serialize_portable_artifact
from random_cases import random_cases

# Tests of the reader, the API and the program name these. The last ones are not Frit's to run.
OTHERS = [
    Case("dense", lambda x, w: jnp.tanh(x @ w), (floats(2, 3), floats(3, 5))),
    Case("donated_swap", lambda a, b, c: (b, a, c.at[1].add(a[0]), c * 2), (floats(3), floats(3), floats(4))),
    Case(
        "donated_loop",
        lambda a, b, n: jax.lax.fori_loop(0, n, lambda i, s: (s[1] + 1, s[0].at[i].mul(2)), (a, b)),
        (floats(9), floats(9), np.int32(5)),
    ),
    Case("slow_reduction", lambda x: jnp.bitwise_xor.reduce(x), (np.arange(5001, dtype=np.uint8),)),
    Case("declined_fft", lambda x: jnp.abs(jnp.fft.rfft(x)) + jnp.linalg.eigvalsh(jnp.outer(x, x))[0], (floats(8),)),
    Case("declined_type", lambda x: x.astype(jnp.float8_e4m3fn).astype(x.dtype), (floats(3),)),
]


def as_bytes(array: Any) -> np.ndarray:
    return np.frombuffer(array if isinstance(array, bytes) else np.asarray(array).tobytes(), np.uint8)


def main() -> None:
    jax.config.update("jax_traceback_in_locations_limit", 0)  # No paths.
    arrays: dict[str, Any] = {}
    for case in [*CASES, *random_cases(0, 8), *OTHERS]:
        donated = (0, 1) if case.fullname.startswith("donated") else ()
        traced = jax.jit(case.dyn_fun, keep_unused=True, donate_argnums=donated).trace(*case.arguments)
        # For a TPU, JAX writes its solvers as ops, and not as calls of LAPACK.
        lowered = traced.lower(lowering_platforms=("tpu" if case.fullname == "solvers" else "cpu",))
        arrays[f"{case.fullname}/module"] = as_bytes(serialize_portable_artifact(lowered.compiler_ir(), "1.24.0"))
        results = jax.tree.leaves(jax.jit(case.dyn_fun)(*case.arguments))
        for kind, values in (("input", case.arguments), ("output", results)):
            arrays |= {f"{case.fullname}/{kind}{i}": as_bytes(value) for i, value in enumerate(values)}
    np.savez_compressed(pathlib.Path(__file__).parents[2] / "codegen/stablehlo/recorded.npz", **arrays)


if __name__ == "__main__":
    main()
