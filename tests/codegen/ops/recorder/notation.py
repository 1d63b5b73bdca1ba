"""Writes tensors and attributes in the notation of tests/support/runtime/graph_text.h."""

from typing import Any

import numpy as np
import tensorflow as tf

_TYPE_PREFIXES = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i", "complex": "c"}


def type_text(dtype: Any) -> str:
    name: str = tf.as_dtype(dtype).name
    for long, short in _TYPE_PREFIXES.items():
        if name.startswith(long):
            return short + name.removeprefix(long)
    return name


def string_text(value: str | bytes) -> str:
    data = value if isinstance(value, bytes) else value.encode()
    text = "".join(chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\{byte:03o}" for byte in data)
    return f"'{text}'"


def _element_text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return string_text(value)
    if value.dtype.kind in "iub":
        return str(value.astype(np.int64))
    return str(value if value.dtype == np.float64 else np.float32(value)).removesuffix(".0")


def tensor_text(array: np.ndarray) -> str:
    if array.dtype.kind == "c":
        return "complex " + tensor_text(np.stack([array.real, array.imag], axis=-1))
    elements = [_element_text(value) for value in array.flat]
    if len(set(elements)) == 1:
        elements = elements[:1]
    return f"{type_text(array.dtype)}[{','.join(map(str, array.shape))}]({','.join(elements)})"


def attr_text(kind: str, value: Any) -> str:
    if kind.startswith("list("):
        return f"[{','.join(attr_text(kind[5:-1], item) for item in value)}]"
    if kind == "shape":
        return "shape?" if value is None else f"shape[{','.join('?' if n is None else str(n) for n in value)}]"
    if kind == "float":
        return repr(float(value))
    if kind in ("bool", "int"):
        return str(value).lower()
    return type_text(value) if kind == "type" else tensor_text(value) if kind == "tensor" else string_text(value)
