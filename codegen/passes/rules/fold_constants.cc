#include <algorithm>

#include "codegen/analysis/patterns.h"
#include "codegen/evaluator/fold.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

// The largest constant that may be made from less, such as from an iota.
constexpr int64_t kTinyElements = 16;

Value BroadcastUniformConstant(Function& function, const ConstantAttrs& constant) {
  const Tensor& sample = constant.sample;
  if (sample.size() <= 1) return {};
  for (int64_t i = 1; i < sample.size(); ++i) {
    if (constant.element(i) != constant.element(0)) return {};
  }
  return Splat(function,
               {ScalarOfElement(sample.dtype(), ElementOf(sample)), {constant.element(0)}},
               sample.shape());
}

bool IsWorthFolding(Value value) {
  const Opcode opcode = value.opcode();
  if (opcode == Opcode::kBroadcast || opcode == Opcode::kIota) {
    if (value.size() > 1) return false;  // They are smaller than their contents.
  }
  // These cost no more than their result, however large the constant that they read.
  const bool reads_part = opcode == Opcode::kSlice || opcode == Opcode::kGather;
  Extent stored = 0;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    const Value operand = value.operand(i);
    if (ConstantOf(operand) != nullptr) {
      if (operand.size() <= kSmallConstantElements) {
        stored += operand.size();
      } else if (!reads_part) {
        return false;
      }
      continue;
    }
    const bool is_generated =
        operand.opcode() == Opcode::kIota ||
        (operand.opcode() == Opcode::kBroadcast && ConstantOf(operand.operand(0)) != nullptr);
    if (!is_generated || operand.size() > kSmallConstantElements) return false;
  }
  return value.size() <= Clamped(stored, kTinyElements, kSmallConstantElements);
}

}  // namespace

Value FoldConstants(Value value) {
  Function& function = value.function();
  if (const ConstantAttrs* constant = ConstantOf(value))
    return BroadcastUniformConstant(function, *constant);
  if (value.opcode() == Opcode::kReshape) {
    const ConstantAttrs* constant = ConstantOf(value.operand(0));
    if (constant != nullptr)
      return Constant(function,
                      ConstantAttrs{constant->sample.Reshaped(value.shape()), constant->traced});
  }
  if (!IsWorthFolding(value)) return {};
  absl::StatusOr<ConstantAttrs> folded = Fold(*value.get());
  return folded.ok() ? Constant(function, *std::move(folded)) : Value();
}

}  // namespace frit::ir::rules
