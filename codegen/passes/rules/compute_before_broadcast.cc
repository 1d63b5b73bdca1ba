#include "absl/algorithm/container.h"
#include "codegen/analysis/patterns.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

using Values = absl::InlinedVector<Value, 3>;

// Computes over only the axes along which some operand varies.
Value SinkBroadcasts(Value value) {
  Dims varying;
  for (const Instruction* operand : value->operands) {
    if (operand->opcode != Opcode::kBroadcast) return {};
    for (const int64_t axis : operand->attrs<AxesAttrs>().axes) {
      if (!absl::c_linear_search(varying, axis)) varying.push_back(axis);
    }
  }
  absl::c_sort(varying);
  Shape shape;
  for (const int64_t axis : varying) shape.push_back(value.dim(axis));
  if (NumElements(shape) == value.size()) return {};

  Values operands;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    Dims axes = value.operand(i)->attrs<AxesAttrs>().axes;
    for (int64_t& axis : axes) axis = absl::c_find(varying, axis) - varying.begin();
    operands.push_back(Broadcast(value.operand(i).operand(0), shape, axes));
  }
  return Broadcast(Reapply(value, operands), value.shape(), varying);
}

// A reduction that keeps its axes is followed by arithmetic on [n,1], and then by a broadcast from
// [n]. Doing the arithmetic on [n] lets the two reshapes cancel.
Value SinkUnitAxes(Value value) {
  const Shape* source = nullptr;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    const Value operand = value.operand(i);
    if (operand.opcode() == Opcode::kBroadcast || ConstantOf(operand) != nullptr) continue;
    if (operand.opcode() != Opcode::kReshape) return {};
    if (source != nullptr && *source != operand.operand(0).shape()) return {};
    source = &operand.operand(0).shape();
  }
  if (source == nullptr || std::ssize(*source) >= value.rank() ||
      WithoutUnitAxes(*source) != WithoutUnitAxes(value.shape())) {
    return {};
  }
  Values operands;
  for (int i = 0; i < std::ssize(value->operands); ++i)
    operands.push_back(Reshape(value.operand(i), *source));
  return Reshape(Reapply(value, operands), value.shape());
}

}  // namespace

Value ComputeBeforeBroadcast(Value value) {
  if (!IsElementwise(value.opcode())) return {};
  const Value sunk = SinkBroadcasts(value);
  return sunk ? sunk : SinkUnitAxes(value);
}

Value ComputeBeforePad(Value value) {
  if (!IsElementwise(value.opcode())) return {};
  const Instruction* pad = nullptr;
  for (const Instruction* operand : value->operands) {
    if (operand->opcode == Opcode::kBroadcast && operand->operand(0).type.rank() == 0) continue;
    if (operand->opcode != Opcode::kPad) return {};
    if (pad != nullptr && pad->attributes != operand->attributes) return {};
    pad = operand;
  }
  if (pad == nullptr) return {};
  Values insides;
  Values fills;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    const Value operand = value.operand(i);
    const bool is_padded = operand.opcode() == Opcode::kPad;
    insides.push_back(BroadcastTo(operand.operand(0), pad->operand(0).type.shape));
    fills.push_back(operand.operand(is_padded ? 1 : 0));
  }
  return Emit(Opcode::kPad, Values{Reapply(value, insides), Reapply(value, fills)},
              pad->attributes);
}

}  // namespace frit::ir::rules
