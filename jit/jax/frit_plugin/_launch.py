"""Writes launch nodes: custom calls that each hold a module which Frit has compiled."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jax.extend import mlir
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo

from . import _library

TARGET = "frit_launch_v1"
_TYPED_FFI = 4


def serialize(module: Any) -> bytes:
    if not hasattr(mlir, "serialize_portable_artifact"):  # JAX 0.6, the last for Python 3.10.
        text = module.operation.get_asm(enable_debug_info=True)  # Given the module, it would convert that in place.
        return stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version())
    # An older jaxlib writes its own newest version instead.
    return mlir.serialize_portable_artifact(module, "1.24.0")


def copy_attributes(source: Any, target: Any) -> None:
    for index in range(len(source.attributes)):
        named = source.attributes[index]
        target.attributes[named.name] = named.attr


def module_like(model: Any, functions: Iterable[Any] = ()) -> Any:
    """A module with the model's attributes and meshes, and copies of these functions."""
    module = ir.Module.create()
    copy_attributes(model.operation, module.operation)
    meshes = [op for op in model.body.operations if not isinstance(op, func.FuncOp)]
    for op in (*meshes, *functions):
        op.operation.clone(ir.InsertionPoint(module.body))
    return module


def _layouts(types: Iterable[Any]) -> Any:
    orders = (np.arange(ir.ShapedType(one).rank)[::-1].astype(np.int64) for one in types)
    return ir.ArrayAttr.get([ir.DenseIntElementsAttr.get(order, type=ir.IndexType.get()) for order in orders])


def _ballast() -> Any:
    """XLA runs a program of under 1,000 operations on its caller's thread, and counts none for a custom call.

    This product, which needs no code, keeps a long launch from holding up the script and its Ctrl-C.
    """
    zeros = stablehlo.constant(ir.DenseElementsAttr.get(np.zeros((16, 16), np.float32)))
    hidden = stablehlo.OptimizationBarrierOp([zeros]).results[0]
    return stablehlo.DotOp(zeros.type, hidden, hidden).result


def write_launch(compiled: _library.Compiled, operands: Sequence[Any], result_types: Sequence[Any]) -> list[Any]:
    """Writes a launch node at the current insertion point, and returns its results."""
    operands = [*operands, *([_ballast()] if compiled.takes_long else [])]
    aliases = [
        stablehlo.OutputOperandAlias.get([result] if len(result_types) > 1 else [], operand, [])
        for operand, result in compiled.donations.items()
    ]
    config = {"key": ir.StringAttr.get(compiled.key), "module": ir.StringAttr.get(compiled.artifact)}
    attributes = {
        "call_target_name": ir.StringAttr.get(TARGET),
        "api_version": ir.IntegerAttr.get(ir.IntegerType.get_signless(32), _TYPED_FFI),
        "backend_config": ir.DictAttr.get(config),
        "operand_layouts": _layouts(operand.type for operand in operands),
        "result_layouts": _layouts(result_types),
        "output_operand_aliases": ir.ArrayAttr.get(aliases),
    }
    return list(ir.Operation.create("stablehlo.custom_call", list(result_types), operands, attributes).results)


def as_one_launch(module: Any, compiled: _library.Compiled) -> Any:
    """A module that XLA takes for `module`, and that holds only the launch of it."""
    model = ir.SymbolTable(module.operation)["main"]
    launcher = module_like(module)
    main = func.FuncOp("main", model.type, ip=ir.InsertionPoint(launcher.body))
    copy_attributes(model, main)
    with ir.InsertionPoint(main.add_entry_block()):
        func.ReturnOp(write_launch(compiled, main.arguments, model.type.results))
    return launcher
