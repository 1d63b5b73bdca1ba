"""The conversions that `_core` asks for when it cannot share an array's memory as it is."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from frit.errors import InvalidArgumentError

_DLPACK_CUDA = 2


def _bfloat16() -> np.dtype[Any]:
    import ml_dtypes  # Slow to import, and seldom needed.

    return np.dtype(ml_dtypes.bfloat16)


def _read(value: Any, name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _DLPACK_CUDA:
        raise InvalidArgumentError(f"the value for '{name}' is not an array in host memory: use Call.run_on_device")
    try:
        if hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
            return np.asarray(value, dtype)
        return np.from_dlpack(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InvalidArgumentError(f"the value for '{name}' is not an array in host memory: {error}") from error


def _rank_of_kind(dtype: np.dtype[Any]) -> int | None:
    """Orders booleans, integers, reals and complex numbers. Each holds the kinds before it."""
    return 2 if dtype.name == "bfloat16" else {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}.get(dtype.kind)


def to_numbers(value: object, dtype_name: str, name: str) -> NDArray[Any]:
    """A dense, aligned array of the type; of the bits, for bfloat16. Only rounding may change a value."""
    dtype = _bfloat16() if dtype_name == "bfloat16" else np.dtype(dtype_name)
    array = _read(value, name)
    given, wanted = _rank_of_kind(array.dtype), _rank_of_kind(dtype)
    if array.size > 0 and (given is None or wanted is None or given > wanted):
        found = type(value).__name__ if array.dtype == object else array.dtype.name
        raise InvalidArgumentError(f"the value for '{name}' must be {dtype_name}, but is {found}")
    if array.size > 0 and dtype.kind in "iu":
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise InvalidArgumentError(f"the value for '{name}' must be {dtype_name}, but holds {extreme}")
    dense = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    return dense.view(np.uint16) if dtype_name == "bfloat16" else dense


def to_strings(value: object, name: str) -> tuple[tuple[int, ...], list[bytes]]:
    """The shape, and the elements. Text is encoded as UTF-8."""
    array = _read(value, name, object)
    strings = []
    for element in array.flat:
        if not isinstance(element, str | bytes):
            raise InvalidArgumentError(f"the value for '{name}' must be strings, but holds {type(element).__name__}")
        strings.append(element.encode() if isinstance(element, str) else bytes(element))
    return array.shape, strings


def from_strings(strings: list[bytes], shape: list[int]) -> NDArray[np.object_]:
    return np.array(strings, dtype=object).reshape(shape)


def from_bfloat16_bits(bits: NDArray[np.uint16]) -> NDArray[Any]:
    return bits.view(_bfloat16())


def as_array(array: NDArray[Any], dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    """What NumPy's `__array__` protocol asks for."""
    return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)
