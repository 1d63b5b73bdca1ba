"""Writes tensors, attributes and graphs in the notation of tests/support/runtime/graph_text.h."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

_TYPE_PREFIXES = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i", "complex": "c"}


def type_text(dtype: Any) -> str:
    name: str = tf.as_dtype(dtype).base_dtype.name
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
    elements = [_element_text(value) for value in (array[array.dtype.names[0]] if array.dtype.names else array).flat]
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
    if kind == "func":
        return f"@{value}"
    if kind in ("bool", "int"):
        return str(value).lower()
    return type_text(value) if kind == "type" else tensor_text(value) if kind == "tensor" else string_text(value)


def _plain_value(kind: str, value: Any) -> Any:
    if kind == "shape":
        return tf.TensorShape(value).as_list() if not value.unknown_rank else None
    return tf.make_ndarray(value) if kind == "tensor" else value.name if kind == "func" else value


def proto_text(proto: Any) -> str:
    """An AttrValue's."""
    kinds = {"s": "string", "i": "int", "f": "float", "b": "bool"}
    if proto.HasField("list"):
        fields = [(kinds.get(field.name, field.name), items) for field, items in proto.list.ListFields()]
        return f"[{','.join(attr_text(kind, _plain_value(kind, item)) for kind, items in fields for item in items)}]"
    field = proto.WhichOneof("value")
    return attr_text(kinds.get(field, field), _plain_value(field, getattr(proto, field)))


def _node_line(node: Any) -> str:
    """Without defaults and hints, as an exporter may strip them."""
    defaults = {attr.name: attr.default_value for attr in op_def_registry.get(node.op).attr}
    attrs = [
        f"{name}: {proto_text(value)}"
        for name, value in sorted(node.attr.items())
        if value != defaults.get(name, value) and (node.op, name) != ("Const", "dtype")
    ]
    return f"{node.name} = {node.op}({', '.join(node.input)})" + (f" {{{', '.join(attrs)}}}" if attrs else "")


def graph_lines(graph: Any) -> Iterator[str]:
    yield from map(_node_line, graph.node)
    for function in sorted(graph.library.function, key=lambda function: function.signature.name):
        signature = function.signature
        inputs = [f"{arg.name}: {type_text(arg.type)}" for arg in signature.input_arg]
        outputs = [f"{arg.name}: {type_text(arg.type)} = {function.ret[arg.name]}" for arg in signature.output_arg]
        outputs += [f"^{node}" for node in sorted(function.control_ret.values())]
        yield f"func {signature.name}({', '.join(inputs)}) -> ({', '.join(outputs)}) {{"
        yield from (f"  {_node_line(node)}" for node in function.node_def)
        yield "}"
