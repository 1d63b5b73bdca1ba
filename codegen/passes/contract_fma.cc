#include "codegen/passes/contract_fma.h"

#include <algorithm>
#include <optional>

#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// The instruction that computed the magnitudes in `value`.
const Instruction& Source(const Instruction& value) {
  const Instruction* op = &value;
  while (op->opcode == Opcode::kNeg ||
         (op->opcode >= Opcode::kBroadcast && op->opcode <= Opcode::kSlice)) {
    op = op->operands[0];
  }
  return *op;
}

bool ShareFactor(const Instruction& a, const Instruction& b) {
  return std::ranges::any_of(a.operands, [&](const Instruction* factor) {
    return &Source(*factor) == &Source(b.operand(0)) || &Source(*factor) == &Source(b.operand(1));
  });
}

bool IsExtremum(const Instruction& op) {
  if (op.opcode != Opcode::kReduce) return false;
  const Opcode combine = op.attrs<ReduceAttrs>().combine;
  return combine == Opcode::kMin || combine == Opcode::kMax;
}

bool MayCancel(Opcode opcode, const Instruction& product, const Instruction& addend) {
  const Instruction& other = Source(addend);
  if (opcode == Opcode::kAdd) return other.opcode == Opcode::kMul && ShareFactor(product, other);
  return other.opcode == Opcode::kMul || IsExtremum(other) ||
         product.operands[0] == product.operands[1];
}

class Contractions {
 public:
  explicit Contractions(const Function& function)
      : uses_(CountUses(function)), sensitivity_(function) {}

  // Which operand of `op` to fuse into it.
  std::optional<int> ProductOperand(const Instruction& op) const {
    if (op.opcode != Opcode::kAdd && op.opcode != Opcode::kSub) return std::nullopt;
    if (op.type.dtype != DType::kFloat32 && op.type.dtype != DType::kFloat64) return std::nullopt;
    if (sensitivity_.Matters(op)) return std::nullopt;
    for (const int i : {0, 1}) {
      const Instruction& product = op.operand(i);
      if (product.opcode == Opcode::kMul && uses_[product.id] == 1 &&
          !MayCancel(op.opcode, product, op.operand(1 - i))) {
        return i;
      }
    }
    return std::nullopt;
  }

 private:
  std::vector<int> uses_;
  RoundingSensitivity sensitivity_;
};

}  // namespace

bool ContractFma(Function& function) {
  const Contractions contractions(function);
  const auto applies = [&](const Instruction& op) {
    return contractions.ProductOperand(op).has_value();
  };
  return RewriteWhere(function, applies,
                      [&](Function&, const Instruction& old, std::span<const Value> operands) {
                        const int i = *contractions.ProductOperand(old);
                        Value a = operands[i].operand(0);
                        Value c = operands[1 - i];
                        if (old.opcode == Opcode::kSub) {
                          Value& subtracted = i == 0 ? c : a;
                          subtracted = -subtracted;
                        }
                        return Elementwise(Opcode::kFma, {a, operands[i].operand(1), c});
                      });
}

}  // namespace frit::ir
