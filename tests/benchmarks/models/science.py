"""Simulations, solvers and graphs."""

import numpy as np
import tensorflow as tf
from keras import layers
from model import Model, Tensors, integers, normal, unwrap


def lattice_boltzmann(batch: int) -> Model:
    """Four steps of D2Q9 flow past a disc, on a periodic grid of 256 x 256."""
    size, relaxation = 256, 1.2
    moves = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    along_y, along_x = np.array(moves, np.float32).T
    weights = (4 / 9 / 4 ** (along_y**2 + along_x**2)).astype(np.float32)

    def advance(f: tf.Tensor, solid: tf.Tensor) -> tf.Tensor:
        density = tf.reduce_sum(f, -1, keepdims=True)
        ux, uy = (tf.reduce_sum(f * along, -1, keepdims=True) / density for along in (along_x, along_y))
        flow = 3 * (ux * along_x + uy * along_y)
        equilibrium = density * weights * (1 + flow + 0.5 * flow * flow - 1.5 * (ux * ux + uy * uy))
        f = tf.where(solid, tf.reverse(f, [-1]), f + relaxation * (equilibrium - f))
        return tf.stack([tf.roll(f[..., i], move, (1, 2)) for i, move in enumerate(moves)], axis=-1)

    def step(populations: tf.Tensor, solid: tf.Tensor) -> Tensors:
        for _ in range(4):
            populations = advance(populations, solid)
        return {"advanced": populations}

    y, x = np.indices((size, size, 1))[:2] - size // 2
    populations = weights * (1 + normal(batch, size, size, 9, scale=0.05))
    return Model(step, {"populations": populations, "solid": x**2 + y**2 < 30**2})


def conjugate_gradient(batch: int) -> Model:
    """Solves a screened Poisson equation on 192 x 192 points in float64, looping until it converges."""

    def apply(u: tf.Tensor) -> tf.Tensor:
        edged = tf.pad(u, [[0, 0], [1, 1], [1, 1]])
        return 4.2 * u - edged[:, :-2, 1:-1] - edged[:, 2:, 1:-1] - edged[:, 1:-1, :-2] - edged[:, 1:-1, 2:]

    def dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(a * b, [1, 2], keepdims=True)

    def improve(u: tf.Tensor, residual: tf.Tensor, direction: tf.Tensor, error: tf.Tensor) -> tuple[tf.Tensor, ...]:
        image = apply(direction)
        length = error / dot(direction, image)
        residual -= length * image
        new_error = dot(residual, residual)
        return u + length * direction, residual, residual + new_error / error * direction, new_error

    def step(source: tf.Tensor) -> Tensors:
        start = (tf.zeros_like(source), source, source, dot(source, source))
        return {"solution": tf.while_loop(lambda *state: tf.reduce_max(state[-1]) > 1e-8, improve, start)[0]}

    return Model(step, {"source": normal(batch, 192, 192).astype(np.float64)})


def graph_network(batch: int) -> Model:
    """Three layers of graph attention, over graphs of 1,024 nodes and 8,192 edges."""
    nodes, edges, width = 1024 * batch, 8192 * batch, 64
    stack = [(layers.Dense(width), layers.Dense(2)) for _ in range(3)]

    def step(features: tf.Tensor, senders: tf.Tensor, receivers: tf.Tensor) -> Tensors:
        x = features
        for project, attend in stack:
            messages = project(x)
            outgoing, incoming = tf.unstack(attend(messages), axis=1)
            weights = tf.exp(tf.nn.leaky_relu(tf.gather(outgoing, senders) + tf.gather(incoming, receivers)))
            weights /= tf.gather(tf.math.unsorted_segment_sum(weights, receivers, nodes), receivers)
            weighted = weights[:, None] * tf.gather(messages, senders)
            x += tf.nn.elu(tf.math.unsorted_segment_sum(weighted, receivers, nodes))
        return {"embeddings": x}

    first_node = np.repeat(np.arange(0, nodes, 1024, dtype=np.int32), 8192)
    inputs = {end: first_node + integers(1024, edges) for end in ("senders", "receivers")}
    inputs["features"] = normal(nodes, width)
    for pair in stack:
        for dense in pair:
            dense.build((nodes, width))
    return Model(step, inputs, unwrap(v for pair in stack for dense in pair for v in dense.variables))
