#include "codegen/passes/rounding_sensitivity.h"

namespace frit::ir {
namespace {

bool IsDiscontinuous(const Instruction& op) {
  switch (op.opcode) {
    case Opcode::kFloor:
    case Opcode::kCeil:
    case Opcode::kRound:
    case Opcode::kRem:
    case Opcode::kBitcast:
    case Opcode::kArgSort: return true;
    case Opcode::kConvert: return !IsFloat(op.type.dtype);
    // Comparing a value with itself only asks whether it is NaN.
    default: return IsComparison(op.opcode) && op.operands[0] != op.operands[1];
  }
}

// Whether two implementations may differ in the last bit anyway, so that nothing can rely on it.
bool IsApproximate(const Instruction& op) {
  if (op.opcode >= Opcode::kRsqrt && op.opcode <= Opcode::kTan) return true;
  if (op.opcode >= Opcode::kDot && op.opcode <= Opcode::kWinogradConv) return true;
  return op.opcode == Opcode::kPow || op.opcode == Opcode::kAtan2;
}

}  // namespace

std::vector<bool> FindRoundingSensitive(const Function& function, Comparisons comparisons) {
  std::vector<bool> sensitive(function.size());
  for (int id = function.size() - 1; id >= 0; --id) {
    const Instruction& op = function.at(id);
    if (comparisons == Comparisons::kIgnored && IsComparison(op.opcode)) continue;
    if (!IsDiscontinuous(op) && (!sensitive[id] || IsApproximate(op))) continue;
    for (const Instruction* operand : op.operands) {
      if (IsFloat(operand->type.dtype)) sensitive[operand->id] = true;
    }
  }
  return sensitive;
}

}  // namespace frit::ir
