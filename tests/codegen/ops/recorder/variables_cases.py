"""Whole variables, and the optimisers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cases import Case, Variable, bad, data, f32, i32, i64, positive
from tensorflow.python.framework import op_def_registry

FLAGS = {
    "GradientDescent": None,
    "Momentum": "use_nesterov",
    "KerasMomentum": "use_nesterov",
    "Adagrad": "update_slots",
    "AdagradV2": "update_slots",
    "Adadelta": None,
    "Adam": "use_nesterov",
    "AdamWithAmsgrad": None,
    "AdaMax": None,
    "RMSProp": None,
    "CenteredRMSProp": None,
    "Ftrl": "multiply_linear_by_lr",
    "FtrlV2": "multiply_linear_by_lr",
    "ProximalGradientDescent": None,
    "ProximalAdagrad": None,
    "AddSign": None,
    "PowerSign": None,
}
SCALARS = {"lr": 0.25, "epsilon": 0.01, "l1": 0.5, "l2": 0.125, "lr_power": -0.5, "beta2": 0.99, "beta1_power": 0.5}


def operands(op: str, dtype: Any = np.float32, **given: Any) -> list[Any]:
    """Plausible inputs, by their names in TensorFlow's definition."""
    shape = (4, 3)
    rows = given.setdefault("indices", i32([3, 0])) if "Sparse" in op else np.arange(4)
    defaults = {
        "var": Variable(data(*shape, dtype=dtype)),
        "mg": Variable((data(*shape) / 8).astype(dtype)),
        "grad": data(len(rows), 3, dtype=dtype),
    }
    defaults["delta"] = defaults["grad"]

    def make(arg: Any) -> Any:
        if arg.type:
            return Variable(positive(*shape, dtype=dtype))
        return np.array(SCALARS.get(arg.name, 0.75), dtype)

    return [(defaults | given).get(arg.name, make(arg)) for arg in op_def_registry.get(op).input_arg]


def optimizer_cases() -> Iterator[Case]:
    for name, flag in FLAGS.items():
        for op in (f"ResourceApply{name}", f"ResourceSparseApply{name}"):
            if op_def_registry.get(op) is None:
                continue
            settings: list[dict[str, Any]] = [{flag: False}, {flag: True}] if flag else [{}]
            for attrs in settings:
                yield Case(op, *operands(op), steps=2, ulps=8, scale=4, **attrs)
            if "Sparse" in op:
                yield Case(op, *operands(op, indices=i64([1, 3, 1, 1])), ulps=8, scale=4)
                yield bad(op, *operands(op, indices=i32([0, 4])))
    op = "ResourceApplyAdam"
    yield Case(op, *operands(op, np.float64), scale=4)
    yield Case(op, *operands(op, np.float16), scale=4)
    yield bad(op, *operands(op, grad=data(3)))
    yield bad(op, *operands(op, lr=data(2)))
    yield bad(op, *operands(op, m=Variable(data(3))))
    yield bad(op, *operands(op, m=Variable(None)))
    op = "ResourceApplyFtrl"
    yield Case(op, *operands(op, lr_power=f32(-0.75)), ulps=16, scale=4)
    yield Case(op, *operands(op, lr_power=f32(1), l1=f32(-1)), ulps=16, scale=4)
    for op in ("ResourceSparseApplyFtrl", "ResourceSparseApplyProximalAdagrad", "ResourceApplyProximalAdagrad"):
        for wrong in ({"lr": f32(0)}, {"l1": f32(-1)}):
            yield bad(op, *operands(op, **wrong))
    op = "ResourceSparseApplyAdagrad"
    yield Case(op, *operands(op, indices=i32([])))


def complex_optimizer_cases() -> Iterator[Case]:
    names = "GradientDescent Momentum KerasMomentum Adagrad AdagradV2 Adadelta Adam RMSProp CenteredRMSProp".split()
    for op in [f"Resource{kind}Apply{name}" for name in names for kind in ("", "Sparse")]:
        if op_def_registry.get(op) is not None:
            inputs = operands(op, np.complex64, lr=np.array(0.25 + 0.5j, np.complex64))
            yield Case(op, *inputs, steps=2, ulps=16, scale=4)
    op = "ResourceSparseApplyMomentum"
    yield Case(op, *operands(op, np.complex128, indices=i32([2, 0, 2])), use_nesterov=True, scale=4)


def cases() -> Iterator[Case]:
    for dtype in (np.float32, np.int64, bool, object):
        yield Case("ReadVariableOp", Variable(data(2, 3, dtype=dtype)), dtype=dtype)
        yield Case("AssignVariableOp", Variable(None, dtype), data(3, dtype=dtype))
    yield bad("ReadVariableOp", Variable(None), dtype=np.float32)
    yield bad("ReadVariableOp", Variable(data(2)), dtype=np.int32)
    yield Case("AssignVariableOp", Variable(data(2)), data(3))
    yield bad("AssignVariableOp", Variable(data(2)), data(3), validate_shape=True)
    yield bad("AssignVariableOp", Variable(data(2)), i32([1, 2]))
    for op in ("AssignAddVariableOp", "AssignSubVariableOp"):
        yield Case(op, Variable(data(2, 9)), data(2, 9), steps=2)
        yield Case(op, Variable(i64(5)), i64(1))
        yield bad(op, Variable(data(2)), data(1))
        yield bad(op, Variable(None), data(1))
    yield Case("VariableShape", Variable(data(2, 3)), out_type=np.int64)
    yield bad("VariableShape", Variable(None))
    for variable in (Variable(None), Variable(data(2)), Variable(data(2, dtype=np.complex64))):
        yield Case("VarIsInitializedOp", variable)
    for op in ("ResourceScatterNdAdd", "ResourceScatterNdSub"):
        yield Case(op, Variable(np.arange(4) < 2), i32([[0], [1], [2], [3]]), np.arange(4) % 2 == 0)
    yield from optimizer_cases()
    yield from complex_optimizer_cases()
