"""Cuts a module around the ops that Frit declines, which stay XLA's, and makes launch nodes of the rest.

Frit's front end says which those are. This only moves ops about, which takes MLIR and so jaxlib's bindings.
"""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func

from . import _launch, _library

# Whoever needs one of these computes it for itself, since storing it would cost more.
_VIEWS = {"stablehlo.constant", "stablehlo.iota", "stablehlo.broadcast_in_dim"}
_UPDATES = {"stablehlo.dynamic_update_slice", "stablehlo.scatter"}
_HEAVY = {"stablehlo.dot_general", "stablehlo.convolution", "stablehlo.sort", "stablehlo.while"}
_CONTROL_FLOW = {"stablehlo.while", "stablehlo.case", "stablehlo.if"}
# Fewer ops gain less than XLA does by fusing them with their neighbours, and fewer elements less than a launch costs.
_LEAST_OPS = 8
_LEAST_ELEMENTS = 8192


def _ops_of(block: Any) -> list[Any]:
    return [op.operation for op in block.operations]


def _blocks_of(op: Any) -> list[Any]:
    return [block for region in op.regions for block in region.blocks]


def _walk(op: Any) -> Iterator[Any]:
    yield op
    for block in _blocks_of(op):
        for inner in _ops_of(block):
            yield from _walk(inner)


def _producer(value: Any) -> Any:
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def _inputs_of(op: Any) -> list[Any]:
    """Its operands, and what its regions use from outside."""
    if not op.regions:
        return list(op.operands)
    nested = list(_walk(op))
    own = {value for inner in nested for value in inner.results}
    own.update(value for inner in nested for block in _blocks_of(inner) for value in block.arguments)
    return [value for inner in nested for value in inner.operands if value not in own]


def _repays_launch(ops: Sequence[Any]) -> bool:
    if len(ops) < _LEAST_OPS and _HEAVY.isdisjoint(op.name for op in ops):
        return False
    working = (op for op in ops if op.name not in _VIEWS and not op.name.startswith("func."))
    elements = (math.prod(ir.ShapedType(value.type).shape) for op in working for value in op.operands)
    return any(total >= _LEAST_ELEMENTS for total in itertools.accumulate(elements))


def _find_declined(module: Any) -> set[Any]:
    """Serialising rewrites ops, but keeps their locations, so for a moment each is given its number as one."""
    ops = list(_walk(module.operation))
    locations = [op.location for op in ops]
    for number, op in enumerate(ops):
        op.location = ir.Location.name(str(number))
    names = _library.declined_locations(_launch.serialize(module))
    for op, location in zip(ops, locations, strict=True):
        op.location = location
    return {ops[int(name)] for name in names if name.isdigit()}


class _Cutter:
    def __init__(self, module: Any, declined: set[Any]) -> None:
        self.module = module
        self.declined = declined
        self.functions = {op.name.value: op.operation for op in module.body.operations if isinstance(op, func.FuncOp)}
        self.contents: dict[str, list[Any]] = {}
        self.cut_functions: set[str] = set()
        self.floating: set[Any] = set()
        self.sourceless: set[Any] = set()  # Those that constants alone decide.

    def callee(self, op: Any) -> str | None:
        attribute = {"func.call": "callee", "stablehlo.composite": "decomposition"}.get(op.name)
        return op.attributes[attribute].value if attribute else None

    def reached(self, op: Any) -> Iterator[Any]:
        """The op, those in its regions, and the functions that they call with all their ops."""
        for inner in _walk(op):
            yield inner
            if name := self.callee(inner):
                if name not in self.contents:
                    self.contents[name] = list(dict.fromkeys(self.reached(self.functions[name])))
                yield from self.contents[name]

    def must_stay(self, op: Any, staying: set[Any]) -> bool:
        if not self.declined.isdisjoint(self.reached(op)):
            return True
        # XLA updates a loop's state or a donated argument in place, where a launch would copy all of it.
        if op.name in _UPDATES:
            return _producer(op.operands[0]) in {None, *staying}
        return op.name == "func.call" and any(
            inner.name in _UPDATES and _producer(inner.operands[0]) is None and inner.parent.name == "func.func"
            for inner in self.reached(op)
        )

    def cut_function(self, name: str) -> None:
        if name not in self.cut_functions:
            self.cut_functions.add(name)
            self.cut_block(_blocks_of(self.functions[name])[0])

    def cut_block(self, block: Any) -> None:
        """Orders the ops in stages, each a cluster and then some that stay. Those keep their order."""
        *ops, terminator = _ops_of(block)
        stage: dict[Any, int] = {}
        staying: set[Any] = set()
        latest = 0
        for op in ops:
            sources = [_producer(value) for value in _inputs_of(op)]
            if self.must_stay(op, staying):
                stage[op] = latest = max([latest, *(stage.get(source, 0) for source in sources)])
                staying.add(op)
                continue
            stage[op] = max((stage.get(source, 0) + (source in staying) for source in sources), default=0)
            is_simple = not op.regions and not self.callee(op) and op.name not in _HEAVY
            if is_simple and self.sourceless.issuperset(sources):
                self.sourceless.add(op)
            if op in self.sourceless or op.name in _VIEWS:
                self.floating.add(op)

        clusters = collections.defaultdict(list)
        for op in sorted(ops, key=lambda op: (stage[op], op in staying)):
            op.move_before(terminator)
            if op not in staying:
                clusters[stage[op]].append(op)
        for op in (op for op in ops if op in staying and op not in self.declined):
            if op.name == "func.call":
                self.cut_function(op.attributes["callee"].value)
            for inner in _blocks_of(op) if op.name in _CONTROL_FLOW else []:
                self.cut_block(inner)
        for cluster in clusters.values():
            self.replace(cluster)

    def replace(self, cluster: Sequence[Any]) -> None:
        members = [op for op in cluster if op not in self.floating]
        reached = [inner for op in members for inner in self.reached(op)]
        if not _repays_launch(reached):
            return
        inside = {inner for op in members for inner in _walk(op)}

        def is_exported(value: Any) -> bool:
            users = (use.owner.operation for use in value.uses)
            return any(
                user not in inside and (user not in self.floating or any(map(is_exported, user.results)))
                for user in users
            )

        results = [value for op in members for value in op.results if is_exported(value)]
        callees = [op for op in dict.fromkeys(reached) if op.name == "func.func"]
        if not results:
            return
        outlined, operands = self.outline(members, results, callees)
        try:
            compiled = _library.compile_artifact(_launch.serialize(outlined))
        except _library.Error:
            return
        with ir.InsertionPoint(cluster[0]):
            launched = _launch.write_launch(compiled, operands, [value.type for value in results])
        for old, new in zip(results, launched, strict=True):
            old.replace_all_uses_with(new)
        self.contents.clear()
        for op in reversed(cluster):
            if not any(True for value in op.results for _ in value.uses):
                self.floating.discard(op)
                self.sourceless.discard(op)
                op.erase()

    def outline(self, members: Sequence[Any], results: Sequence[Any], callees: Sequence[Any]) -> tuple[Any, list[Any]]:
        """A module that computes the results, and the values that it takes."""
        module = _launch.module_like(self.module, callees)
        main = func.FuncOp("main", ir.FunctionType.get([], []), ip=ir.InsertionPoint(module.body))
        block = main.add_entry_block()
        operands: list[Any] = []
        copies: dict[Any, Any] = {}

        def copy(op: Any) -> None:
            outside = set(_inputs_of(op))
            for value in _inputs_of(op):
                if value not in copies and _producer(value) in self.floating:
                    copy(_producer(value))
                elif value not in copies:
                    operands.append(value)
                    copies[value] = block.add_argument(value.type, ir.Location.unknown())
            clone = op.clone(ir.InsertionPoint(block)).operation
            for inner in _walk(clone):
                for position, value in enumerate(inner.operands):
                    if value in outside:
                        inner.operands[position] = copies[value]
            copies.update(zip(op.results, clone.results, strict=True))

        for op in members:
            copy(op)
        func.ReturnOp([copies[value] for value in results], ip=ir.InsertionPoint(block))
        types = [value.type for value in operands], [value.type for value in results]
        main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
        return module, operands


def cut(module: Any) -> Any:
    """Gives a new module, and leaves this one as it is."""
    copy = _launch.module_like(module, (op for op in module.body.operations if isinstance(op, func.FuncOp)))
    declined = _find_declined(copy)
    if not declined:
        return module
    _Cutter(copy, declined).cut_function("main")
    copy.operation.verify()
    return copy
