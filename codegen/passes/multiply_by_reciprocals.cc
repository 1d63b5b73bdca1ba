#include "codegen/passes/multiply_by_reciprocals.h"

#include <algorithm>
#include <cmath>

#include "codegen/ir/rewrite.h"
#include "codegen/passes/patterns.h"
#include "codegen/passes/rounding_sensitivity.h"

namespace frit::ir {
namespace {

template <typename T>
bool HasNormalReciprocals(const Tensor& divisors) {
  return std::ranges::all_of(divisors.elements<T>(),
                             [](T c) { return std::isnormal(c) && std::isnormal(1 / c); });
}

bool IsInvertibleConstant(Value divisor) {
  if (divisor.opcode() == Opcode::kBroadcast) divisor = divisor.operand(0);
  const Tensor* constant = ConstantOf(divisor);
  if (constant == nullptr || constant->size() > kSmallConstantElements) return false;
  if (divisor.dtype() == DType::kFloat32) return HasNormalReciprocals<float>(*constant);
  return divisor.dtype() == DType::kFloat64 && HasNormalReciprocals<double>(*constant);
}

}  // namespace

bool MultiplyByReciprocals(Function& function) {
  const std::vector<bool> sensitive = FindRoundingSensitive(function);
  const auto applies = [&](const Instruction& op) {
    return op.opcode == Opcode::kDiv && !sensitive[op.id] &&
           IsInvertibleConstant({function, op.operands[1]});
  };
  return RewriteWhere(
      function, applies, [&](Function&, const Instruction&, std::span<const Value> operands) {
        const Value divisor = operands[1];
        const bool is_broadcast = divisor.opcode() == Opcode::kBroadcast;
        const Value reciprocal = 1.0 / (is_broadcast ? divisor.operand(0) : divisor);
        return operands[0] * (is_broadcast
                                  ? CloneWith(divisor.function(), *divisor.get(), {&reciprocal, 1})
                                  : reciprocal);
      });
}

}  // namespace frit::ir
