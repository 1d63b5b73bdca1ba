"""Matrix products, normalisation and losses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import BF16, INF, NAN, Case, bad, data, f32, i32, i64, positive

EQUATIONS: dict[str, list[tuple[int, ...]]] = {
    "ij,jk->ik": [(2, 3), (3, 5)],
    "abc,cde->abde": [(2, 3, 4), (4, 2, 3)],
    "aecd,abcd->acbe": [(2, 3, 2, 4), (2, 5, 2, 4)],
    "...ij,...jk->...ik": [(2, 1, 2, 3), (3, 3, 2)],
    "i...,...->...i": [(3, 1), (2, 2)],
    "i,j->ji": [(3,), (2,)],
    "i,i->": [(7,), (7,)],
    "ij,ij->ij": [(2, 3), (2, 3)],
    "ij,kl->ik": [(2, 3), (3, 2)],
    "iij,j->i": [(3, 3, 2), (2,)],
    ",i->i": [(), (3,)],
    "ijk->kj": [(2, 3, 4)],
    "iji->j": [(3, 2, 3)],
    "iii->i": [(3, 3, 3)],
    "ij->jij": [(2, 3)],
    "ik,kj->ij": [(2, 0), (0, 3)],
}


def product_cases() -> Iterator[Case]:
    for a in (False, True):
        for b in (False, True):
            x, y = data(*((7, 5) if a else (5, 7))), data(*((19, 7) if b else (7, 19)))
            yield Case("MatMul", x, y, transpose_a=a, transpose_b=b)
            yield Case("BatchMatMulV2", np.stack([x, -x]), y[None], adj_x=a, adj_y=b)
    for m, k, n in ((1, 9, 5), (5, 9, 1), (1, 1, 1), (2, 0, 3), (0, 2, 3)):
        yield Case("MatMul", data(m, k), data(k, n))
    for dtype in (np.float64, np.float16, BF16, np.int32, np.int64):
        yield Case("MatMul", data(3, 4, dtype=dtype), data(4, 5, dtype=dtype), scale=1)
    yield Case("MatMul", f32([[INF, 1], [0, NAN], [0, 1]]), f32([[0, 1], [2, -INF]]))
    yield bad("MatMul", data(2, 3), data(2, 3))
    yield bad("MatMul", data(1, 2, 3), data(1, 3, 2))
    yield Case("SparseMatMul", data(4, 3), data(4, 5, dtype=BF16), transpose_a=True)
    yield Case("BatchMatMul", data(2, 3, 4), data(2, 4, 5))
    yield bad("BatchMatMul", data(2, 3, 4), data(1, 4, 5))
    for x_shape, y_shape in [
        ((2, 1, 3, 4), (3, 4, 2)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 1)),
        ((0, 3, 4), (1, 4, 2)),
    ]:
        yield Case("BatchMatMulV2", data(*x_shape), data(*y_shape))
    yield bad("BatchMatMulV2", data(2, 3, 4), data(3, 4, 5))
    yield bad("BatchMatMulV2", data(2, 3, 1), data(2, 4, 5))
    yield bad("BatchMatMulV2", data(4), data(4, 5))
    yield Case("BatchMatMulV3", data(2, 3, 4, dtype=np.int8), data(4, 2, dtype=np.int8), Tout=np.int32)
    for equation, shapes in EQUATIONS.items():
        yield Case("Einsum", [data(*shape) for shape in shapes], equation=equation)
    for equation in ("ij,jk->ik", "ij,k->i", "ij,ij", "...j,...j->j", "ij->i", "ii,ij->j"):
        yield bad("Einsum", [data(2, 3), data(2, 3)], equation=equation)
    yield Case("Cross", data(2, 2, 3), data(2, 2, 3))
    yield bad("Cross", data(2), data(2))
    yield bad("Cross", data(3), data(1, 3))
    for activation in ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"], ["Tanh"], ["Sigmoid"]):
        yield Case("_FusedMatMul", data(3, 4), data(4, 5), [data(5)], fused_ops=["BiasAdd", *activation], scale=1)
    for name, approximate in (("GeluExact", False), ("GeluApproximate", True)):
        yield Case(
            "_FusedMatMul",
            *(data(3, 4), data(4, 5), [data(5)]),
            fused_ops=["BiasAdd", name],
            scale=1,
            like=lambda a, b, bias, approximate=approximate: tf.nn.gelu(a @ b + bias, approximate),
        )


def normalization_cases() -> Iterator[Case]:
    shape: tuple[int, ...]
    for shape in ((2, 3), (2, 3, 3), (2, 3, 1, 2, 3), (0, 3)):
        for data_format in ("NHWC", "NCHW"):
            yield Case("BiasAdd", data(*shape), data(3), data_format=data_format)
            yield Case("BiasAddGrad", data(*shape), data_format=data_format)
    yield Case("BiasAddV1", data(2, 3, dtype=np.int32), data(3, dtype=np.int32))
    yield bad("BiasAdd", data(2, 3), data(1))
    yield bad("BiasAdd", data(3), data(3))

    shape = (2, 3, 3, 3)
    vectors = (data(3), data(3), data(3), positive(3))
    for version in ("", "V2", "V3"):
        op, saved = "FusedBatchNorm" + version, [data(0)] * (version == "V3")
        yield Case(op, data(*shape), *vectors, is_training=False, specified=range(3), scale=4)
        yield Case(op, data(*shape), *vectors[:2], data(0), data(0), specified=range(5), scale=4)
        for training in (False, True):
            yield Case(
                "FusedBatchNormGrad" + version,
                *(data(*shape), data(*shape), *vectors[1:], *saved),
                is_training=training,
                specified=range(3),
                scale=16,
            )
    op = "FusedBatchNormV3"
    yield Case(op, data(*shape), *vectors, exponential_avg_factor=0.25, epsilon=0.01, specified=range(5), scale=4)
    yield Case(op, data(*shape), *vectors, data_format="NCHW", specified=range(5), scale=4)
    yield Case(op, data(1, 2, 1, 2, 3), *vectors, data_format="NDHWC", specified=range(5), scale=4)
    yield Case(op, data(*shape, dtype=np.float16), *vectors, specified=range(5), scale=4)
    yield Case(op, data(0, 1, 1, 3), *vectors, specified=range(3))
    yield Case(op, data(1, 1, 1, 3), *vectors, specified=range(5))
    yield bad(op, data(2, 3), *vectors)
    yield bad(op, data(1, 1, 1, 2), *vectors)
    yield bad(op, data(*shape), *vectors[:2], data(0), data(0), is_training=False)
    yield Case(
        "_FusedBatchNormEx",
        *(data(*shape), *vectors, [data(*shape)]),
        is_training=False,
        activation_mode="Relu",
        specified=[0],
        scale=4,
        like=lambda x, scale, offset, mean, variance, side: (
            [tf.nn.relu(tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-4) + side)] * 6
        ),
    )
    for scaled in (False, True):
        yield Case(
            "BatchNormWithGlobalNormalization",
            data(*shape),
            data(3),
            positive(3),
            data(3),
            data(3),
            variance_epsilon=0.01,
            scale_after_normalization=scaled,
            scale=4,
            like=lambda *inputs, scaled=scaled: tf.nn.batch_norm_with_global_normalization(*inputs, 0.01, scaled),
        )
    for radius, beta in ((1, 0.75), (5, 0.5)):
        x = data(1, 2, 2, 5)
        y = tf.nn.lrn(x, radius, 2, 0.5, beta).numpy()
        yield Case("LRN", x, depth_radius=radius, bias=2, alpha=0.5, beta=beta, ulps=16)
        yield Case("LRNGrad", data(*x.shape), x, y, depth_radius=radius, bias=2, alpha=0.5, beta=beta, scale=4)


def loss_cases() -> Iterator[Case]:
    special = f32([[-INF, -INF], [1e30, 1e30], [0, -INF], [NAN, 1], [INF, 0], [-80, 0]])
    for op in ("Softmax", "LogSoftmax"):
        for x in (
            data(3, 19),
            data(2, 2, 3, dtype=np.float64),
            data(5, dtype=np.float16),
            special,
            data(0, 3),
            data(2, 0),
        ):
            yield Case(op, x, ulps=8)
        yield bad(op, data())
    op = "SoftmaxCrossEntropyWithLogits"
    yield Case(op, data(3, 7), positive(3, 7), scale=4)
    yield Case(op, data(3, 7), positive(1, 7), scale=4)
    yield Case(op, special, np.tile(f32([1, 0]), (6, 1)), scale=1)
    yield bad(op, data(3), data(3))
    op = "SparseSoftmaxCrossEntropyWithLogits"
    yield Case(op, data(3, 11), i64([10, 0, 4]), scale=1)
    yield Case(op, data(2, 3, dtype=np.float16), i32([1, 2]), scale=1)
    yield Case(op, special, i32([0] * 6), scale=1)
    yield Case(op, data(0, 3), i32([]))
    for labels in ([0, 3], [-1, 0], [0]):
        yield bad(op, data(2, 3), i32(labels))


def recurrent_cases() -> Iterator[Case]:
    state, weights = (data(2, 3), data(2, 3)), (data(7, 12), data(3), data(3), data(3), data(12))
    for peephole, clip in ((False, -1), (True, 0.5)):
        attrs: dict[str, Any] = {"use_peephole": peephole, "cell_clip": clip, "scale": 2}
        yield Case("LSTMBlockCell", data(2, 4), *state, *weights, forget_bias=0.5, **attrs)
        for op in ("BlockLSTM", "BlockLSTMV2"):
            yield Case(op, i64(3), data(3, 2, 4), *state, *weights, **attrs)
    yield Case("BlockLSTM", i64(1), data(3, 2, 4), *state, *weights, specified=[1, 6], scale=2)
    yield bad("LSTMBlockCell", data(2, 5), *state, *weights)
    yield Case("GRUBlockCell", data(2, 4), data(2, 3), data(7, 6), data(7, 3), data(6), data(3), scale=2)
    yield bad("GRUBlockCell", data(2, 4), data(1, 3), data(7, 6), data(7, 3), data(6), data(3))


def cases() -> Iterator[Case]:
    yield from recurrent_cases()
    yield from product_cases()
    yield from normalization_cases()
    yield from loss_cases()
