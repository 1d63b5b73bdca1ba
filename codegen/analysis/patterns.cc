#include "codegen/analysis/patterns.h"

#include <algorithm>
#include <cstring>

#include "absl/algorithm/container.h"
#include "codegen/evaluator/fold.h"

namespace frit::ir {

const ConstantAttrs* ConstantOf(Value value) {
  return std::get_if<ConstantAttrs>(&value->attributes);
}

const ConstantAttrs* SplatOf(Value value) {
  if (value.opcode() == Opcode::kBroadcast) value = value.operand(0);
  const ConstantAttrs* constant = ConstantOf(value);
  return constant != nullptr && constant->sample.size() == 1 ? constant : nullptr;
}

bool IsSplatOf(Value value, double number) {
  const ConstantAttrs* splat = SplatOf(value);
  if (splat == nullptr) return false;
  if (splat->traced.empty()) return splat->sample.DoubleAt(0) == number;
  const auto is = [&](double candidate) {
    const Tensor scalar = Tensor::FromDoubles(value.dtype(), {}, {&candidate, 1});
    return scalar.DoubleAt(0) == candidate && IsSplatOf(value, scalar);
  };
  return is(number) || (number == 0 && is(-number));
}

bool IsSplatOf(Value value, const Tensor& scalar) {
  const ConstantAttrs* splat = SplatOf(value);
  return splat != nullptr && value.dtype() == scalar.dtype() &&
         splat->element(0) == ElementOf(scalar);
}

Value Splat(Function& function, ConstantAttrs scalar, const Shape& shape) {
  scalar.sample = scalar.sample.Reshaped({});
  return Broadcast(Constant(function, std::move(scalar)), shape, {});
}

std::optional<ConstantAttrs> TryEvaluate(Value value) {
  constexpr size_t kMaxInstructions = 24;
  constexpr int64_t kMaxElements = 1 << 14;
  constexpr int64_t kMaxIotaElements = 16;
  absl::InlinedVector<const Instruction*, kMaxInstructions> needed = {value.get()};
  for (size_t i = 0; i < needed.size(); ++i) {
    const Instruction& op = *needed[i];
    if (op.opcode == Opcode::kParameter || op.opcode == Opcode::kCopy ||
        op.type.size() > (op.opcode == Opcode::kIota ? kMaxIotaElements : kMaxElements) ||
        needed.size() > kMaxInstructions) {
      return std::nullopt;
    }
    for (const Instruction* operand : op.operands) {
      if (!absl::c_linear_search(needed, operand)) needed.push_back(operand);
    }
  }
  absl::StatusOr<ConstantAttrs> result = Fold(*value.get());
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
    } else if (HasValue(instruction->opcode) && !IsGiven(instruction->opcode)) {
      stable[instruction->id] = std::ranges::all_of(
          instruction->operands, [&](const Instruction* operand) { return stable[operand->id]; });
    }
  }
  return stable;
}

}  // namespace frit::ir
