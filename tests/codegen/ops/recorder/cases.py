"""What a table of op cases is written in: `Case`, variables, and reproducible test data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

NAN, INF = float("nan"), float("inf")
BF16 = ml_dtypes.bfloat16
FLOATS = (np.float32, np.float64, np.float16, BF16)
SIGNED = (np.int8, np.int16, np.int32, np.int64)
UNSIGNED = (np.uint8, np.uint16, np.uint32, np.uint64)
INTEGERS = SIGNED + UNSIGNED

_random = np.random.default_rng(0)


def restart_data() -> None:
    """Makes a table's data independent of the tables that were recorded before it."""
    global _random
    _random = np.random.default_rng(0)


@dataclass(eq=False)
class Variable:
    """A resource variable. With no value it is uninitialised; passing one object twice makes an alias."""

    value: np.ndarray | None
    dtype: Any = np.float32


class Case:
    """One node. A list among the inputs is a list argument. Type and length attributes are inferred.

    fails:     TensorFlow must refuse the node; its error code is recorded.
    ulps:      how many epsilons a float may be off by, relative to its own magnitude plus `scale`.
    scale:     for results that are sums, the size of their terms.
    steps:     run the node this often, and record the last outcome.
    specified: the outputs whose contents TensorFlow defines, if not all.
    like:      for what TensorFlow's CPU kernel lacks, computes the outputs from the inputs with other ops.
    """

    def __init__(
        self,
        op: str,
        *inputs: Any,
        fails: bool = False,
        ulps: float = 4,
        scale: float = 0,
        steps: int = 1,
        specified: Sequence[int] | None = None,
        like: Callable[..., Any] | None = None,
        **attrs: Any,
    ) -> None:
        self.op, self.inputs, self.attrs = op, inputs, attrs
        self.fails, self.ulps, self.scale = fails, ulps, scale
        self.steps, self.specified, self.like = steps, specified, like


def bad(op: str, *inputs: Any, **attrs: Any) -> Case:
    return Case(op, *inputs, fails=True, **attrs)


def data(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Small values that every float type holds exactly, so that ties occur and most sums are exact."""
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.asarray(data(*shape) + 1j * data(*shape), dtype)
    if kind == "O":
        return np.array([f"s{n}" for n in _random.integers(0, 9, shape).flat], object).reshape(shape)
    whole = _random.integers(0 if kind in "ub" else -16, 2 if kind == "b" else 17, shape)
    return np.asarray(whole if kind in "iub" else whole / 8).astype(dtype)


def positive(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return np.asarray(np.abs(data(*shape)) + 0.25).astype(dtype)


def limits(dtype: Any) -> np.ndarray:
    """An integer type's extremes, and some small values."""
    info = np.iinfo(dtype)
    return np.array([info.min, info.max, info.max - 1, 0, 1, 7, *([-1, -7] if info.min else [])], dtype)


def f32(value: Any) -> np.ndarray:
    return np.array(value, np.float32)


def i32(value: Any) -> np.ndarray:
    return np.array(value, np.int32)


def i64(value: Any) -> np.ndarray:
    return np.array(value, np.int64)


def strings(value: Any) -> np.ndarray:
    return np.array(value, object)
