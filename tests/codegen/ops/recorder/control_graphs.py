"""Branches, loops and calls, both as functions and as the Switch and Merge of TensorFlow 1."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf
from cases import data, f32, i32
from graphs import Recording, v1

ops = tf.raw_ops


@contextmanager
def switch_and_merge() -> Iterator[None]:
    v1.disable_control_flow_v2()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def branch_and_loop(g: Recording, state: tf.Variable | None = None) -> None:
    """With a variable in them, the functional ops are the stateful ones."""
    x, n = g.feed(data(3)), g.feed(i32(2))

    def factor() -> tf.Tensor:
        return 3.0 if state is None else state.assign_add(1.0)

    y = tf.cond(n > 1, lambda: x * factor(), lambda: x - 1)
    with tf.control_dependencies([y]):
        y = tf.switch_case(n, [lambda: -y, lambda: y * factor(), lambda: y + 0.5])
    with tf.control_dependencies([y]):
        y = tf.while_loop(lambda i, _: i < n, lambda i, z: (i + 1, z * factor() + x), [0, y])[1]
    for turns in (2, 0, 1, 5):
        g.feed(i32(turns), n)
        g.run(y)


def functional(g: Recording) -> None:
    branch_and_loop(g)


def functional_with_state(g: Recording) -> None:
    state = tf.Variable(-4.0)
    g.run(state.initializer)
    branch_and_loop(g, state)


def lowered(g: Recording) -> None:
    with switch_and_merge():
        branch_and_loop(g)


def dead_values(g: Recording) -> None:
    g.use_old_ops()
    x = g.feed(data(2), ops.PlaceholderV2(dtype=tf.float32, shape=[2]))
    dead, live = ops.Switch(data=x, pred=g.feed(np.array(True)))
    with tf.control_dependencies([tf.identity(dead)]):
        trigger = ops.ControlTrigger()
    with tf.control_dependencies([trigger]):
        g.run(-live, ops.Merge(inputs=[dead, live]))
    attrs = {"T": v1.AttrValue(type=x.dtype.as_datatype_enum), "num_outs": v1.AttrValue(i=3)}
    switch = x.graph.create_op("_SwitchN", [x, g.feed(i32(2))], name="switch_n", attrs=attrs)
    g.run(ops.Merge(inputs=switch.outputs))
    g.run(v1.placeholder(tf.float32), fails=True)


def references_in_a_loop(g: Recording) -> None:
    variable = ops.VariableV2(shape=[], dtype=tf.int32)
    g.run(ops.Assign(ref=variable, value=0))
    with switch_and_merge():
        count, last = tf.while_loop(
            lambda i, _: i < 3, lambda i, ref: (i + 1, ops.RefIdentity(input=ref)), [0, ops.RefIdentity(input=variable)]
        )
    g.run(count, ops.AssignAdd(ref=last, value=count))


def calls(g: Recording) -> None:
    g.expect_one_launch()
    total = tf.Variable(f32([1, 2]))
    square = tf.function(lambda x: x * x, autograph=False)
    accumulate = tf.function(lambda x: total.assign_add(square(x)) * 2, autograph=False)
    g.run(total.initializer)
    y = accumulate(square(g.feed(data(2))))
    g.run(y)
    g.run(y)


GRAPHS = [functional, functional_with_state, lowered, dead_values, references_in_a_loop, calls]
