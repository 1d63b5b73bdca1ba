"""Runs a SavedModel from Python, without TensorFlow.

    python examples/inference.py
"""

import time
from pathlib import Path

import frit
import numpy as np

MODEL = Path(__file__).parent / "models" / "encoder"

session = frit.Session(MODEL)
for key, info in session.signatures["serving_default"].inputs.items():
    print(f"input {key}: {info.dtype} {info.shape}")

tokens = np.load(MODEL / "inputs.npz")["tokens"]
for label in ("first run, which compiles", "second run"):
    start = time.perf_counter()
    encoded = session.run({"tokens": tokens})["encoded"]
    print(f"{label}: {1000 * (time.perf_counter() - start):.2f} ms")

np.testing.assert_allclose(encoded, np.load(MODEL / "expected.npz")["encoded"], atol=1e-5)
print(f"encoded {encoded.shape} matches TensorFlow, in {session.stats()['launches']} launches")
