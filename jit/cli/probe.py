"""What `frit doctor` runs in the user's Python: FRAMEWORK FILE.

It runs a small program as a user's script would, so it imports nothing of Frit's, and writes what it saw to FILE.
"""

import importlib.util
import json
import os
import sys
from typing import Any


def run_tensorflow(x: Any, facts: dict[str, Any]) -> Any:
    import tensorflow as tf

    facts["version"] = tf.__version__
    with tf.device("CPU:0"):
        return tf.function(lambda x: tf.tanh(x @ x) * 0.5 + x, autograph=False)(x).numpy()


def run_jax(x: Any, facts: dict[str, Any]) -> Any:
    import jax

    facts["version"] = jax.__version__
    facts["platform"] = jax.default_backend()
    return jax.device_get(jax.jit(lambda x: jax.numpy.tanh(x @ x) * 0.5 + x)(x))


def folder_of(package: str) -> str:
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin) if spec and spec.origin else ""


def loaded_plugin(framework: str) -> str:
    with open("/proc/self/maps", errors="replace") as maps:
        files = [line.rstrip("\n").split(maxsplit=5)[-1] for line in maps]
    return next((file for file in files if file.endswith(f"/libfrit_{framework}.so")), "")


def main(framework: str, output: str) -> None:
    facts: dict[str, Any] = {"path": folder_of(framework), "package": folder_of("frit")}
    if facts["path"]:
        try:
            import numpy as np

            x = np.linspace(-0.1, 0.1, 256 * 256, dtype=np.float32).reshape(256, 256)
            result = {"tensorflow": run_tensorflow, "jax": run_jax}[framework](x, facts)
            facts["is_right"] = bool(np.allclose(result, np.tanh(x @ x) * 0.5 + x, atol=1e-2))
        except Exception as error:
            facts["error"] = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        facts["plugin"] = loaded_plugin(framework)
    with open(output, "w", encoding="utf-8", errors="replace") as file:
        json.dump(facts, file, ensure_ascii=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
