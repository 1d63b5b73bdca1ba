#include "codegen/analysis/patterns.h"

#include <algorithm>
#include <cstring>

#include "absl/algorithm/container.h"
#include "codegen/evaluator/evaluator.h"

namespace frit::ir {

const Tensor* ConstantOf(Value value) {
  return value.opcode() == Opcode::kConstant ? &value->attrs<ConstantAttrs>().value : nullptr;
}

const Tensor* SplatOf(Value value) {
  if (value.opcode() == Opcode::kBroadcast) value = value.operand(0);
  return value.size() == 1 ? ConstantOf(value) : nullptr;
}

bool IsSplatOf(Value value, double number) {
  const Tensor* splat = SplatOf(value);
  return splat != nullptr && splat->DoubleAt(0) == number;
}

bool IsSplatOf(Value value, const Tensor& scalar) {
  const Tensor* splat = SplatOf(value);
  return splat != nullptr && splat->dtype() == scalar.dtype() &&
         std::memcmp(splat->data(), scalar.data(), scalar.byte_size()) == 0;
}

Value Splat(Function& function, const Tensor& scalar, const Shape& shape) {
  return Broadcast(Constant(function, scalar.Reshaped({})), shape, {});
}

std::optional<Tensor> TryEvaluate(Value value) {
  constexpr size_t kMaxInstructions = 24;
  constexpr int64_t kMaxElements = 1 << 14;
  absl::InlinedVector<const Instruction*, kMaxInstructions> needed = {value.get()};
  for (size_t i = 0; i < needed.size(); ++i) {
    const Instruction& op = *needed[i];
    if (op.opcode == Opcode::kParameter || op.opcode == Opcode::kCopy ||
        op.type.size() > kMaxElements || needed.size() > kMaxInstructions) {
      return std::nullopt;
    }
    for (const Instruction* operand : op.operands) {
      if (!absl::c_linear_search(needed, operand)) needed.push_back(operand);
    }
  }
  absl::StatusOr<Tensor> result = EvaluateConstant(*value.get());
  if (!result.ok()) return std::nullopt;
  return *std::move(result);
}

Value Reapply(Value model, std::span<const Value> operands) {
  return Emit(model.function(), model.opcode(), {model.dtype(), operands[0].shape()}, operands);
}

std::optional<int> ColumnAxisOfWeights(const Instruction& product) {
  const int last = product.type.rank() - 1;
  if (product.opcode == Opcode::kConv) return last;
  if (product.opcode != Opcode::kDot || last < 0) return std::nullopt;
  const auto& dot = product.attrs<DotAttrs>();
  if (absl::c_linear_search(dot.lhs, last)) return std::nullopt;
  return static_cast<int>(absl::c_find(dot.rhs, last) - dot.rhs.begin());
}

std::vector<bool> FindStableValues(const Function& function) {
  std::vector<bool> stable(function.size());
  for (const Instruction* instruction : function.instructions()) {
    if (instruction->opcode == Opcode::kParameter) {
      stable[instruction->id] = instruction->attrs<ParameterAttrs>().stable;
    } else if (instruction->opcode != Opcode::kCheck) {
      stable[instruction->id] = std::ranges::all_of(
          instruction->operands, [&](const Instruction* operand) { return stable[operand->id]; });
    }
  }
  return stable;
}

}  // namespace frit::ir
