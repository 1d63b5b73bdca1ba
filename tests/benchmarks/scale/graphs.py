"""Large graphs of each shape, as binary GraphDefs. Each feeds `x`, of 8 floats, and fetches `y`."""

import struct
from collections.abc import Callable, Iterator, Sequence

_FLOAT, _INT32 = 1, 3


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _type(dtype: int) -> bytes:
    return _field(6, dtype)


_VECTOR = _field(2, _field(1, 8))
_FLOATS = _field(1, _field(6, _FLOAT))


def _node(name: str, op: str, inputs: Sequence[str] = (), field: int = 1, **attrs: bytes) -> bytes:
    parts = [_field(1, name), _field(2, op), *(_field(3, source) for source in inputs)]
    parts += [_field(5, _field(1, key) + _field(2, value)) for key, value in attrs.items()]
    return _field(field, b"".join(parts))


def _op(name: str, op: str, *inputs: str, **attrs: bytes) -> bytes:
    return _node(name, op, inputs, 1, T=_type(_FLOAT), **attrs)


def _constant(name: str, value: float, shape: bytes = _VECTOR) -> bytes:
    tensor = _field(1, _FLOAT) + _field(2, shape) + _field(5, struct.pack("<f", value))
    return _node(name, "Const", dtype=_type(_FLOAT), value=_field(8, tensor))


def _sum(terms: Sequence[str]) -> bytes:
    return _op("y", "AddN", *terms, N=_field(3, len(terms)))


def chain(nodes: int) -> Iterator[bytes]:
    """Each node reads the one before."""
    for i in range(nodes):
        source = f"n{i - 1}" if i else "x"
        yield _op(f"n{i}", "AddV2", source, "x") if i % 2 else _op(f"n{i}", "Tanh", source)
    yield _sum([f"n{nodes - 1}"])


def wide(nodes: int) -> Iterator[bytes]:
    """Independent branches from one input into one sum."""
    for i in range(nodes // 3):
        yield _constant(f"c{i}", i + 2)
        yield _op(f"m{i}", "Mul", "x", f"c{i}")
        yield _op(f"t{i}", "Tanh", f"m{i}")
    yield _sum([f"t{i}" for i in range(nodes // 3)])


def pieces(nodes: int) -> Iterator[bytes]:
    """Independent branches, stacked into one tensor, which is then taken apart again."""
    count = nodes // 3
    for i in range(count):
        yield _constant(f"c{i}", i + 2)
        yield _op(f"m{i}", "Mul", "x", f"c{i}")
    yield _op("stack", "Pack", *(f"m{i}" for i in range(count)), N=_field(3, count))
    yield _op("rows", "Unpack", "stack", num=_field(3, count))
    yield _op("all", "Tanh", "stack")
    yield _op("others", "Unpack", "all", num=_field(3, count))
    for i in range(count):
        yield _op(f"p{i}", "Mul", f"rows:{i}", f"others:{i}")
    yield _sum([f"p{i}" for i in range(count)])


def layers(nodes: int) -> Iterator[bytes]:
    """Dense layers with weights of their own, each a kernel, whose results all live to the end."""
    shape = _field(1, _INT32) + _field(2, _field(2, _field(1, 2))) + _field(7, 1) + _field(7, 8)
    yield _node("shape", "Const", dtype=_type(_INT32), value=_field(8, shape))
    yield _op("row", "Reshape", "x", "shape")
    for i in range(nodes // 3):
        yield _constant(f"w{i}", i + 2, _VECTOR * 2)
        yield _op(f"m{i}", "MatMul", f"t{i - 1}" if i else "row", f"w{i}")
        yield _op(f"t{i}", "Tanh", f"m{i}")
    yield _sum([f"t{i}" for i in range(nodes // 3)])


def variables(nodes: int) -> Iterator[bytes]:
    """Many variables, each assigned, updated and read."""
    dtype = _type(_FLOAT)
    for i in range(nodes // 4):
        yield _node(f"v{i}", "VarHandleOp", dtype=dtype, shape=_field(7, _VECTOR), shared_name=_field(2, f"v{i}"))
        yield _node(f"a{i}", "AssignVariableOp", [f"v{i}", "x"], dtype=dtype)
        yield _node(f"u{i}", "AssignAddVariableOp", [f"v{i}", f"r{i - 1}" if i % 8 else "x", f"^a{i}"], dtype=dtype)
        yield _node(f"r{i}", "ReadVariableOp", [f"v{i}", f"^u{i}"], dtype=dtype)
    yield _sum([f"r{i}" for i in range(nodes // 4)])


def clusters(nodes: int) -> Iterator[bytes]:
    """A chain that host ops cut into many clusters."""
    for i in range(nodes // 4):
        yield _op(f"t{i}", "Tanh", f"p{i - 1}" if i else "x")
        yield _op(f"a{i}", "AddV2", f"t{i}", "x")
        yield _op(f"s{i}", "AsString", f"a{i}")
        yield _node(f"p{i}", "StringToNumber", [f"s{i}"], out_type=_type(_FLOAT))
    yield _sum([f"p{nodes // 4 - 1}"])


def calls(nodes: int) -> Iterator[bytes]:
    """A chain of calls, each of a function of its own."""
    functions = []
    for i in range(nodes // 2):
        callee = _field(10, _field(1, f"f{i}"))
        yield _node(f"c{i}", "PartitionedCall", [f"c{i - 1}" if i else "x"], Tin=_FLOATS, Tout=_FLOATS, f=callee)
        signature = _field(1, f"f{i}") + _field(2, _field(1, "a") + _field(3, _FLOAT))
        signature += _field(3, _field(1, "b") + _field(3, _FLOAT))
        body = _node("t", "Tanh", ["a"], 3, T=_type(_FLOAT))
        functions.append(_field(1, _field(1, signature) + body + _field(4, _field(1, "b") + _field(2, "t:y:0"))))
    yield _sum([f"c{nodes // 2 - 1}"])
    yield _field(2, b"".join(functions))


def _predicate() -> Iterator[bytes]:
    """`p`, which only the run knows."""
    axis = _field(8, _field(1, _INT32) + _field(7, 0))
    yield _node("axis", "Const", dtype=_type(_INT32), value=axis)
    yield _op("positive", "Greater", "x", "zero")
    yield _constant("zero", 0)
    yield _node("p", "All", ["positive", "axis"])


def branches(nodes: int) -> Iterator[bytes]:
    """A chain of conditionals in TensorFlow 1's form."""
    yield from _predicate()
    for i in range(nodes // 4):
        yield _op(f"s{i}", "Switch", f"m{i - 1}" if i else "x", "p")
        yield _op(f"f{i}", "Neg", f"s{i}")
        yield _op(f"t{i}", "Tanh", f"s{i}:1")
        yield _op(f"m{i}", "Merge", f"f{i}", f"t{i}", N=_field(3, 2))
    yield _sum([f"m{nodes // 4 - 1}"])


def wide_branch(nodes: int) -> Iterator[bytes]:
    """One such conditional, with many unrelated inputs and results."""
    yield from _predicate()
    for i in range(nodes // 6):
        yield _constant(f"c{i}", i + 2)
        yield _op(f"a{i}", "Mul", "x", f"c{i}")
        yield _op(f"s{i}", "Switch", f"a{i}", "p")
        yield _op(f"f{i}", "Neg", f"s{i}")
        yield _op(f"t{i}", "Tanh", f"s{i}:1")
        yield _op(f"m{i}", "Merge", f"f{i}", f"t{i}", N=_field(3, 2))
    yield _sum([f"m{i}" for i in range(nodes // 6)])


SHAPES: dict[str, Callable[[int], Iterator[bytes]]] = {
    make.__name__: make for make in (chain, wide, pieces, layers, variables, clusters, calls, branches, wide_branch)
}


def graph_def(shape: str, nodes: int) -> bytes:
    return _node("x", "Placeholder", dtype=_type(_FLOAT), shape=_field(7, _VECTOR)) + b"".join(SHAPES[shape](nodes))
