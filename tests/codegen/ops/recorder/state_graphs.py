"""Variables of both kinds, lookup tables and files."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import data, f32, i32, i64, positive, strings
from graphs import Recording
from tensorflow.python.framework import op_def_registry

ops = tf.raw_ops
FLOAT = tf.float32


def resource_variables(g: Recording) -> None:
    handle, twin = (ops.VarHandleOp(dtype=FLOAT, shape=[2], shared_name="v") for _ in range(2))
    is_set = tf.logical_not(tf.logical_not(ops.VarIsInitializedOp(resource=twin)))
    value = ops.ReadVariableOp(resource=twin, dtype=FLOAT) * 2
    g.run(is_set)
    g.run(ops.AssignVariableOp(resource=handle, value=g.feed(data(2))))
    g.run(is_set)
    g.run(value, ops.DisableCopyOnRead(resource=handle))
    g.run(ops.DestroyResourceOp(resource=handle))
    g.run(is_set)
    g.run(value, fails=True)
    g.run(ops.DestroyResourceOp(resource=handle, ignore_lookup_error=False), fails=True)


def reference_variables(g: Recording) -> None:
    x = g.feed(positive(3, 2))
    ref = ops.Variable(shape=[3, 2], dtype=FLOAT)
    is_set, add = ops.IsVariableInitialized(ref=ref), ops.AssignAdd(ref=ref, value=x)
    g.run(is_set)
    g.run(add, fails=True)
    g.run(ops.Assign(ref=ref, value=x))
    g.run(is_set, add)
    g.run(ops.AssignSub(ref=ref, value=x * x))
    rows, powers = i32([2, 0]), f32([[2, -4], [0.5, 1]])
    for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
        g.run(getattr(ops, f"Scatter{kind}")(ref=ref, indices=rows, updates=powers))
    for kind in ("Update", "Add", "Sub", "Min", "Max"):
        g.run(getattr(ops, f"ScatterNd{kind}")(ref=ref, indices=[[1, 1], [0, 1]], updates=data(2)))
    g.run(ops.ScatterAdd(ref=ref, indices=[3, 0], updates=powers), fails=True)
    temporary = ops.Assign(ref=ops.TemporaryVariable(shape=[3, 2], dtype=FLOAT, var_name="t"), value=x)
    g.run(ops.DestroyTemporaryVariable(ref=ops.AssignAdd(ref=temporary, value=x), var_name="t"))


def reference_optimizers(g: Recording) -> None:
    g.tolerate(16, 4)
    refs = [ops.VariableV2(shape=[3], dtype=FLOAT) for _ in range(4)]
    values = [data(3), positive(3) / 8, positive(3) + 2, positive(3)]
    reset = [ops.Assign(ref=ref, value=value).op for ref, value in zip(refs, values, strict=True)]
    gradient, scalar, power = g.feed(data(3)), tf.constant(0.75), tf.constant(-0.5)
    given = {"grad": gradient, "delta": gradient, "lr_power": power}
    for name in "GradientDescent Momentum Adagrad Adadelta Adam AdaMax Ftrl RMSProp CenteredRMSProp".split():
        inputs = op_def_registry.get(f"Apply{name}").input_arg
        arguments = {arg.name: refs[i] if arg.is_ref else given.get(arg.name, scalar) for i, arg in enumerate(inputs)}
        step = getattr(ops, f"Apply{name}")(**arguments)
        g.run(reset)
        g.run(step.op)
        g.run(step)


def tables(g: Recording) -> None:
    keys = g.feed(strings(["b", "absent", "a"]))
    types = {"key_dtype": tf.string, "value_dtype": tf.int64}
    vocabulary = g.path("vocabulary", "a\nc\nb\n")
    for version in ("", "V2"):

        def op(name: str, version: str = version, **arguments: Any) -> Any:
            return getattr(ops, name + version)(**arguments)

        def find(table: tf.Tensor, default: Any = -1) -> Any:
            found = op("LookupTableFind", table_handle=table, keys=keys, default_value=i64(default))
            return found, op("LookupTableSize", table_handle=table)

        fixed, from_file = op("HashTable", **types), op("HashTable", **types)
        g.run(op("InitializeTable", table_handle=fixed, keys=["a", "b"], values=i64([5, 7])))
        g.run(op("InitializeTable", table_handle=fixed, keys=["a"], values=i64([6])), fails=True)
        g.run(
            op("InitializeTableFromTextFile", table_handle=from_file, filename=vocabulary, key_index=-2, value_index=-1)
        )
        g.run(find(fixed), find(from_file))
        scalars, vectors = op("MutableHashTable", **types), op("MutableHashTableOfTensors", value_shape=[2], **types)
        g.run(op("LookupTableImport", table_handle=scalars, keys=["a"], values=i64([1])))
        g.run(op("LookupTableInsert", table_handle=vectors, keys=["b", "c"], values=i64([[1, 2], [3, 4]])))
        g.run(find(scalars), find(vectors, [8, 9]))
        g.run(op("LookupTableExport", table_handle=scalars, Tkeys=tf.string, Tvalues=tf.int64))
    dense = ops.MutableDenseHashTableV2(empty_key="", deleted_key="$", value_dtype=tf.int64, initial_num_buckets=8)
    g.run(ops.LookupTableInsertV2(table_handle=dense, keys=["a", "b"], values=i64([3, 4])))
    g.run(ops.LookupTableRemoveV2(table_handle=dense, keys=["b"]))
    g.run(find(dense))


def files(g: Recording) -> None:
    g.run(
        ops.ReadFile(filename=g.path("note", "two\nlines")), ops.ShardedFilename(basename="p", shard=3, num_shards=12)
    )
    g.run(ops.ReadFile(filename=g.path("absent")), fails=True)
    tensors = {"a": g.feed(data(3, 2)), "b": np.array([b"x", b""], object)}
    parts, whole = [g.path(name) for name in tensors], g.path("whole")
    for prefix, (name, value) in zip(parts, tensors.items(), strict=True):
        g.run(ops.SaveV2(prefix=prefix, tensor_names=[name], shape_and_slices=[""], tensors=[value]))
    g.run(ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=whole, delete_old_dirs=False))
    slices = ["3 2 1,2:-", ""]
    g.run(ops.RestoreV2(prefix=whole, tensor_names=["a", "b"], shape_and_slices=slices, dtypes=[FLOAT, tf.string]))
    g.run(ops.RestoreV2(prefix=whole, tensor_names=["c"], shape_and_slices=[""], dtypes=[FLOAT]), fails=True)


def printing(g: Recording) -> None:
    x = g.feed(data(2))
    g.run(ops.Print(input=x, data=[x], message="x is ", first_n=0) * 2, ops.PrintV2(input="", end=""))


GRAPHS = [resource_variables, reference_variables, reference_optimizers, tables, files, printing]
