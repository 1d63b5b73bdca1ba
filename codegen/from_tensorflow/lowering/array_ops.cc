// A TensorArray is a list in a variable of its own. Its ops take effect in the graph's order, which
// is all that their `flow` scalars are for.

#include <utility>

#include "codegen/analysis/known_values.h"
#include "codegen/from_tensorflow/lowering/list.h"
#include "codegen/from_tensorflow/lowering/list_ops.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {
namespace {

using Operands = std::vector<Operand>;

List InputArray(const OpContext& op, const char* type_attr = nullptr) {
  const List* list = op.variable(0).current.list.get();
  ExpectOfList(list != nullptr &&
               (type_attr == nullptr || list->dtype == op.node().attr<DType>(type_attr)));
  return *list;
}

void Update(const OpContext& op, List list) {
  op.operand(0).variable->current = AsOperand(std::move(list));
}

// Whether the indices are known to count through the whole array.
bool AreAllInOrder(Value indices, const List& list) {
  if (indices.shape() != Shape{list.length}) return false;
  const std::optional<Tensor> known = KnownValue(indices);
  return known && known->ToDims() == AxisRange(0, list.length);
}

Operands NewArray(OpContext& op) {
  ExpectOfList(op.input(0).rank() == 0 && op.IntInput(0) >= 0);
  using Blank = ListRules::Blank;
  VariableState& state = GraphFunction::Of(op).NewArray();
  state.name = op.node().name;
  state.dtype = DType::kVariant;
  state.current =
      AsOperand({op.node().attr<DType>("dtype"),
                 op.node().attr<PartialShape>("element_shape"),
                 op.IntInput(0),
                 {.grows = op.BoolAttr("dynamic_size"),
                  .blank = op.BoolAttr("identical_element_shapes") ? Blank::kZerosIfAnyIsWritten
                                                                   : Blank::kError,
                  .writes_once = true,
                  .reads_once = op.BoolAttr("clear_after_read")}});
  return {{.variable = &state}, {Scalar(op.function(), DType::kFloat32, 0)}};
}

Operands Size(OpContext& op) {
  List list = InputArray(op);
  const Value length = LengthOf(op.function(), list);
  if (list.length != List::kUnknownLength) return {{length}};
  Operand size = AsOperand({.kind = List::Kind::kLength, .handle = list.handle});
  size.value = length;
  return {size};
}

Operands Write(OpContext& op) {
  List list = InputArray(op, "T");
  ExpectOfList(op.input(1).rank() == 0);
  WriteRows(op.function(), list, op.input(1), op.input(2), list.rules.grows);
  Update(op, std::move(list));
  return {op.operand(3)};
}

Operands ScatterRows(OpContext& op) {
  List list = InputArray(op, "T");
  const Value rows = op.InputOfMinRank(2, 1);
  ExpectOfList(op.input(1).shape() == Shape{rows.dim(0)});
  if (!list.handle && AreAllInOrder(op.input(1), list)) {
    list.rows = rows;
    Store(op.function(), list);
  } else {
    WriteRows(op.function(), list, op.input(1), rows, list.rules.grows);
  }
  Update(op, std::move(list));
  return {op.operand(3)};
}

Operands Read(OpContext& op) {
  List list = InputArray(op, "dtype");
  ExpectOfList(op.input(1).rank() == 0);
  const Value row = ReadRows(op.function(), list, op.input(1), {});
  Update(op, std::move(list));
  return {{row}};
}

Operands GatherRows(OpContext& op) {
  List list = InputArray(op, "dtype");
  list.element_shape =
      MergedShape(list.element_shape, op.node().attr<PartialShape>("element_shape"));
  const List* range = op.operand(1).list.get();
  ExpectOfList(range != nullptr
                   ? range->kind == List::Kind::kIndices && range->handle == list.handle
                   : op.input(1).rank() == 1);
  Operand rows = range != nullptr || AreAllInOrder(op.input(1), list)
                     ? StackRows(op.function(), list, {})
                     : Operand{ReadRows(op.function(), list, op.input(1), {})};
  Update(op, std::move(list));
  return {std::move(rows)};
}

Operands Close(OpContext& op) {
  InputArray(op);
  op.operand(0).variable->current = {};
  return {};
}

}  // namespace

std::optional<Operand> LowerRangeOverArray(const Node& node, std::span<const Operand> inputs) {
  if (node.op != "Range" || inputs[1].list == nullptr) return std::nullopt;
  const auto is = [](const Operand& operand, int64_t number) {
    const auto known = operand.value ? KnownValue(operand.value) : std::nullopt;
    return known && known->rank() == 0 && known->IntegerAt(0) == number;
  };
  ExpectOfList(inputs[1].list->kind == List::Kind::kLength && is(inputs[0], 0) && is(inputs[2], 1));
  return AsOperand({.kind = List::Kind::kIndices, .handle = inputs[1].list->handle});
}

void AddArrayLowerings(OpRegistry& registry) {
  const auto attach = [&](absl::string_view name, Operands (*lower)(OpContext&)) -> OpDef& {
    OpDef& def = AttachLowering(registry, name, lower);
    def.refuse_compilation = RefuseOtherElements;
    // This is how clustering tells an array's handle from a variable's.
    def.inputs[0].use = InputUse::kShapeOnly;
    return def;
  };
  attach("TensorArrayV3", NewArray).inputs[0].use = InputUse::kConstant;
  attach("TensorArraySizeV3", Size).inputs[1].use = InputUse::kShapeOnly;
  attach("TensorArrayWriteV3", Write);
  attach("TensorArrayScatterV3", ScatterRows);
  attach("TensorArrayReadV3", Read);
  attach("TensorArrayGatherV3", GatherRows);
  attach("TensorArrayCloseV3", Close);
}

}  // namespace frit::ops
