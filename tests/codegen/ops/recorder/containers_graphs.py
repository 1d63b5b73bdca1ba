"""Lists, arrays, stacks, optionals and queues."""

from typing import Any

import numpy as np
import tensorflow as tf
from cases import data, i32, i64, strings
from graphs import Recording

ops = tf.raw_ops
FLOAT = tf.float32


def lists(g: Recording) -> None:
    x = g.feed(data(3, 2))
    items = {"element_shape": [2], "element_dtype": FLOAT}
    rows = ops.TensorListFromTensor(tensor=x, element_shape=[2])
    rows, last = ops.TensorListPopBack(input_handle=rows, **items)
    pushed = ops.TensorListPushBack(input_handle=ops.EmptyTensorList(max_num_elements=-1, **items), tensor=last)
    first = ops.TensorListGetItem(input_handle=rows, index=0, **items)
    sparse = ops.TensorListSetItem(input_handle=ops.TensorListReserve(num_elements=3, **items), index=1, item=first)
    g.run(
        [ops.TensorListStack(input_handle=handle, **items) for handle in (rows, pushed, sparse)],
        ops.TensorListGather(input_handle=rows, indices=[1, 1, 0], **items),
        ops.TensorListLength(input_handle=rows),
        ops.TensorListElementShape(input_handle=sparse, shape_type=tf.int64),
    )


def rearranged_lists(g: Recording) -> None:
    x, index = g.feed(data(3, 2)), g.feed(i32(5))
    items = {"element_shape": [2], "element_dtype": FLOAT}
    scattered = ops.TensorListScatterV2(tensor=x, indices=[4, 0, 2], element_shape=[2], num_elements=5)
    for handle in (
        scattered,
        ops.TensorListScatter(tensor=x, indices=[1, 2, 0], element_shape=[2]),
        ops.TensorListScatterIntoExistingList(input_handle=scattered, tensor=-x, indices=[1, 2, 4]),
        ops.TensorListResize(input_handle=scattered, size=2),
    ):
        g.run(ops.TensorListStack(input_handle=handle, **items))
    parts = ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=i64([2, 0, 1]))
    g.run(ops.TensorListConcat(input_handle=parts, element_dtype=FLOAT))
    g.run(ops.TensorListConcatV2(input_handle=parts, element_shape=[-1, 2], leading_dims=i64([]), element_dtype=FLOAT))
    g.run(ops.TensorListGetItem(input_handle=scattered, index=index, **items), fails=True)
    g.run(ops.TensorListPopBack(input_handle=ops.EmptyTensorList(max_num_elements=-1, **items), **items)[1], fails=True)


def array_op(name: str, version: str, **arguments: Any) -> Any:
    return getattr(ops, f"TensorArray{name}{version}")(**arguments)


def new_array(size: int, version: str) -> tuple[tf.Tensor, tf.Tensor]:
    made = array_op("", version, size=size, dtype=FLOAT, clear_after_read=False)
    return (made[0], made[1]) if version == "V3" else (made, tf.constant(0.0))


def write_and_read(g: Recording, version: str) -> None:
    x = g.feed(data(2, 3))
    handle, flow = new_array(3, version)
    flow = array_op("Scatter", version, handle=handle, indices=[2, 0], value=x, flow_in=flow)
    flow = array_op("Write", version, handle=handle, index=1, value=x[0] * 2, flow_in=flow)
    results = [
        array_op("Read", version, handle=handle, index=2, flow_in=flow, dtype=FLOAT),
        array_op("Gather", version, handle=handle, indices=[1, 0], flow_in=flow, dtype=FLOAT),
        array_op("Size", version, handle=handle, flow_in=flow),
    ]
    with tf.control_dependencies(results):
        g.run(results, array_op("Close", version, handle=handle))


def arrays(g: Recording) -> None:
    write_and_read(g, "V3")


def arrays_of_every_version(g: Recording) -> None:
    g.use_old_ops()
    x = g.feed(data(3, 2))
    for version in ("V3", "V2", ""):
        handle, flow = new_array(2, version)
        flow = array_op("Split", version, handle=handle, value=x, lengths=i64([1, 2]), flow_in=flow)
        g.run(array_op("Concat", version, handle=handle, flow_in=flow, dtype=FLOAT))
        g.run(array_op("Write", version, handle=handle, index=0, value=x[:1], flow_in=flow), fails=True)
        gradient = tf.nest.flatten(array_op("Grad", version, handle=handle, flow_in=flow, source="g"))[0]
        for _ in range(2):
            flow = array_op("Write", version, handle=gradient, index=1, value=x[1:], flow_in=flow)
        g.run(array_op("Read", version, handle=gradient, index=1, flow_in=flow, dtype=FLOAT))
    handle, flow = new_array(3, "")
    flow = ops.TensorArrayUnpack(handle=handle, value=x, flow_in=flow)
    g.run(ops.TensorArrayPack(handle=handle, flow_in=flow, dtype=FLOAT))
    for version in ("V2", ""):
        write_and_read(g, version)
    g.run(ops.TensorArraySizeV2(handle=["no", "such"], flow_in=0.0), fails=True)


def stacks(g: Recording) -> None:
    x = g.feed(data(2))
    for version, handle in (("", ops.Stack(elem_type=FLOAT)), ("V2", ops.StackV2(max_size=2, elem_type=FLOAT))):
        push, pop, close = (getattr(ops, f"Stack{name}{version}") for name in ("Push", "Pop", "Close"))
        g.run(pop(handle=handle, elem_type=FLOAT), fails=True)
        with tf.control_dependencies([push(handle=handle, elem=-push(handle=handle, elem=x))]):
            top = pop(handle=handle, elem_type=FLOAT)
        with tf.control_dependencies([top]):
            g.run(top, close(handle=handle))


def optionals(g: Recording) -> None:
    some, none = ops.OptionalFromValue(components=[g.feed(data(2)), 3]), ops.OptionalNone()
    contents = {"output_types": [FLOAT, tf.int32], "output_shapes": [[2], []]}
    g.run([ops.OptionalHasValue(optional=x) for x in (some, none)], ops.OptionalGetValue(optional=some, **contents))
    g.run(ops.OptionalGetValue(optional=none, **contents), fails=True)


def queues(g: Recording) -> None:
    types = [FLOAT, tf.string]
    rows = [g.feed(data(4, 2)), g.feed(strings(["a", "b", "c", "d"]))]
    for version in ("", "V2"):
        handle = getattr(ops, f"FIFOQueue{version}")(component_types=types, shapes=[[2], []], capacity=5)

        def call(name: str, version: str = version, handle: tf.Tensor = handle, **arguments: Any) -> Any:
            return getattr(ops, f"Queue{name}{version}")(handle=handle, **arguments)

        enqueue = call("Enqueue", components=[[0.5, 1.5], "first"])
        g.run(enqueue)
        g.run(call("EnqueueMany", components=rows))
        g.run(call("Enqueue", components=[[0.5], "short"]), fails=True)
        g.run(call("Size"), call("IsClosed"))
        dequeue = call("Dequeue", component_types=types)
        g.run(dequeue)
        g.run(call("DequeueMany", n=3, component_types=types))
        g.run(call("Close"))
        g.run(enqueue, fails=True)
        g.run(call("DequeueUpTo", n=3, component_types=types))
        g.run(dequeue, fails=True)


def padding_queues(g: Recording) -> None:
    types = [FLOAT, tf.string, tf.int32]
    for version in ("", "V2"):
        shapes = [[None, 2, None], [None], []]
        handle = getattr(ops, f"PaddingFIFOQueue{version}")(component_types=types, shapes=shapes)
        enqueue, dequeue = (getattr(ops, f"Queue{name}{version}") for name in ("Enqueue", "DequeueMany"))
        for n, shape in enumerate([(1, 2, 3), (2, 2, 1), (0, 2, 2)]):
            g.run(enqueue(handle=handle, components=[data(*shape), np.full(n, "w"), n]))
        g.run(enqueue(handle=handle, components=[data(1, 3, 1), ["w"], 0]), fails=True)
        for count in (0, 3):
            g.run(dequeue(handle=handle, n=count, component_types=types))


GRAPHS = [lists, rearranged_lists, arrays, arrays_of_every_version, stacks, optionals, queues, padding_queues]
