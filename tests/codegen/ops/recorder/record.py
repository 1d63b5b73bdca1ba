"""Runs tables of op cases in uncompiled TensorFlow, and stores its answers for the C++ tests.

The function `cases` in NAME_cases.py yields the cases of ../recorded/NAME.txt, and the list
`GRAPHS` in NAME_graphs.py holds the functions that build those of ../recorded_graphs/NAME.txt.
"""

import argparse
import importlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
for flags in ("TF_XLA_FLAGS", "FRIT_FLAGS"):
    os.environ.pop(flags, None)

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from cases import Case, Variable, restart_data  # noqa: E402
from graphs import record_graphs  # noqa: E402
from notation import attr_text, proto_text, tensor_text, type_text  # noqa: E402
from tensorflow.python.eager import context, execute  # noqa: E402
from tensorflow.python.framework import op_def_registry  # noqa: E402

HERE = Path(__file__).parent
HEADER = "frit-recorded-cases 1"


class Node:
    """A case's node, with all its attributes, ready to run eagerly: so only kernels validate it."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.definition = op_def_registry.get(case.op)
        self.kinds = {attr.name: attr.type for attr in self.definition.attr}
        self.attrs = dict(case.attrs)
        self.inputs: list[Any] = []
        for arg, given in zip(self.definition.input_arg, case.inputs, strict=True):
            members = given if isinstance(given, list) else [given]
            self.inputs += members
            self._infer_attrs(arg, [tf.resource if isinstance(x, Variable) else x.dtype for x in members])
        for attr in self.definition.attr:
            if attr.type == "type" and attr.HasField("default_value"):
                self.attrs.setdefault(attr.name, attr.default_value.type)
        self.handles = {x: make_variable(x) for x in self.inputs if isinstance(x, Variable)}

    def _infer_attrs(self, arg: Any, types: list[Any]) -> None:
        if arg.number_attr:
            self.attrs.setdefault(arg.number_attr, len(types))
        if arg.type_list_attr:
            self.attrs.setdefault(arg.type_list_attr, types)
        if arg.type_attr and types:
            self.attrs.setdefault(arg.type_attr, types[0])

    def _count_outputs(self, arg: Any) -> int:
        if arg.type_list_attr:
            return len(self.attrs[arg.type_list_attr])
        return self.attrs[arg.number_attr] if arg.number_attr else 1

    def run(self) -> list[np.ndarray]:
        inputs = [self.handles[x] if isinstance(x, Variable) else to_tensor(x) for x in self.inputs]
        if self.case.like:
            outputs = tf.nest.flatten(self.case.like(*inputs))
        else:
            attrs = [item for name, value in self.attrs.items() for item in (name, eager_attr(self.kinds[name], value))]
            count = sum(map(self._count_outputs, self.definition.output_arg))
            outputs = execute.execute(self.case.op.encode(), count, inputs, tuple(attrs), context.context()) or []
        return [to_array(output) for output in outputs]

    def describe(self) -> Iterator[str]:
        attrs = ", ".join(f"{name}: {attr_text(self.kinds[name], value)}" for name, value in self.attrs.items())
        yield f"{self.case.op}() {{{attrs}}}"
        for i, given in enumerate(self.inputs):
            if not isinstance(given, Variable):
                yield f"  input {tensor_text(given)}"
            elif (first := self.first_position(given)) < i:
                yield f"  alias {first}"
            elif given.value is None:
                yield f"  uninitialized {type_text(given.dtype)}"
            else:
                yield f"  variable {tensor_text(given.value)}"

    def first_position(self, variable: Variable) -> int:
        return next(i for i, given in enumerate(self.inputs) if given is variable)


def to_tensor(array: np.ndarray) -> tf.Tensor:
    """A quantised type is a record of one field."""
    if array.dtype.names:
        return tf.constant(array[array.dtype.names[0]], tf.as_dtype(array.dtype))
    return tf.constant(array)


def to_array(tensor: Any) -> np.ndarray:
    tensor = tf.convert_to_tensor(tensor)
    return np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)


def eager_attr(kind: str, value: Any) -> Any:
    if kind.startswith("list("):
        return [eager_attr(kind[5:-1], item) for item in value]
    return tf.as_dtype(value).as_datatype_enum if kind == "type" else float(value) if kind == "float" else value


def type_of(variable: Variable) -> tf.DType:
    return tf.as_dtype(variable.dtype if variable.value is None else variable.value.dtype)


def make_variable(variable: Variable) -> tf.Tensor:
    name = f"variable{id(variable)}"
    handle = tf.raw_ops.VarHandleOp(dtype=type_of(variable), shape=None, shared_name=name)
    tf.raw_ops.DestroyResourceOp(resource=handle)
    if variable.value is not None:
        tf.raw_ops.AssignVariableOp(resource=handle, value=variable.value.copy())
    return handle


def record(case: Case) -> Iterator[str]:
    context.context().clear_kernel_cache()  # A kernel may hold a random op's counter.
    node = Node(case)
    yield from node.describe()
    if case.steps > 1:
        yield f"  steps {case.steps}"
    try:
        outputs = [node.run() for _ in range(case.steps)][-1]
    except tf.errors.OpError as error:
        if not case.fails:
            raise ValueError(" ".join(error.message.split())[:300]) from None
        yield f"  error {error.error_code} ({type(error).__name__})"
        return
    if case.fails:
        raise ValueError("TensorFlow accepts it")
    yield f"  tolerance {case.ulps} {case.scale}"
    for i, output in enumerate(outputs):
        yield f"  output {tensor_text(output) if case.specified is None or i in case.specified else 'unspecified'}"
    for variable, handle in node.handles.items():
        if not tf.raw_ops.VarIsInitializedOp(resource=handle):
            continue
        value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=type_of(variable))
        yield f"  after {node.first_position(variable)} {tensor_text(to_array(value))}"


def record_table(name: str) -> int:
    """Returns how many cases did not succeed or fail as the table says. Those are left out."""
    restart_data()
    if (HERE / f"{name}_graphs.py").exists():
        graphs = record_graphs(importlib.import_module(f"{name}_graphs").GRAPHS)
        (HERE.parent / "recorded_graphs" / f"{name}.txt").write_text("\n".join(graphs) + "\n")
        return 0
    lines, mistakes = [HEADER], 0
    for case in importlib.import_module(f"{name}_cases").cases():
        try:
            lines += list(record(case))
        except ValueError as error:
            mistakes += 1
            print(f"{name}: {' '.join(line[:70] for line in Node(case).describe())}: {error}", file=sys.stderr)
    (HERE.parent / "recorded" / f"{name}.txt").write_text("\n".join(lines) + "\n")
    return mistakes


def record_signatures() -> None:
    """Stores the attribute defaults and output names of every op that has a case."""
    lines = {line for table in (HERE.parent / "recorded").glob("*.txt") for line in table.read_text().splitlines()[1:]}
    ops = {line.partition("(")[0] for line in lines if not line.startswith(" ")}
    for table in (HERE.parent / "recorded_graphs").glob("*.txt"):
        ops.update(filter(op_def_registry.get, re.findall(r" = (\w+)\(", table.read_text())))
    with (HERE.parent / "signatures.txt").open("w") as file:
        print("frit-recorded-signatures 1", file=file)
        for op in sorted(ops):
            definition = op_def_registry.get(op)
            defaults = ", ".join(
                f"{attr.name}: {proto_text(attr.default_value)}"
                for attr in definition.attr
                if attr.HasField("default_value") and not any(kind in attr.type for kind in ("shape", "tensor"))
            )
            print(f"{op}() {{{defaults}}} # {' '.join(arg.name for arg in definition.output_arg)}", file=file)


def main() -> int:
    tables = sorted(path.stem.rpartition("_")[0] for kind in ("cases", "graphs") for path in HERE.glob(f"*_{kind}.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"one of {', '.join(tables)}; all by default")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    context.ensure_initialized()
    mistakes = sum(map(record_table, parser.parse_args().names or tables))
    record_signatures()
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
