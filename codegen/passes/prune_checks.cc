#include "codegen/passes/prune_checks.h"

#include <algorithm>

#include "codegen/analysis/index_ranges.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/check_message.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

bool AlwaysHolds(Value condition) {
  if (condition.size() == 0 || HoldsByBounds(condition)) return true;
  if (condition.opcode() == Opcode::kBroadcast) condition = condition.operand(0);
  const std::optional<ConstantAttrs> known = TryEvaluate(condition);
  return known && std::ranges::all_of(known->value().elements<bool>(), std::identity());
}

bool IsEmpty(const Instruction* value) { return value->type.size() == 0; }

void CheckWithoutEmptyDetails(const CheckAttrs& check, std::span<const Value> operands) {
  std::vector<Value> kept;
  std::vector<int> positions;
  for (const Value operand : operands) {
    positions.push_back(static_cast<int>(kept.size()));
    if (operand.size() > 0) kept.push_back(operand);
  }
  std::vector<MessagePiece> pieces = *ParseCheckMessage(check.message);
  std::erase_if(pieces,
                [&](const MessagePiece& piece) { return operands[piece.operand].size() == 0; });
  for (MessagePiece& piece : pieces) piece.operand = positions[piece.operand];
  Check(kept[0], check.code, JoinCheckMessage(pieces), std::span(kept).subspan(1));
}

}  // namespace

bool PruneChecks(Function& function) {
  std::vector<bool> needless(function.size());
  std::vector<bool> checked(function.size());
  for (const Instruction* op : function.instructions()) {
    if (op->opcode != Opcode::kCheck) continue;
    const Instruction* condition = op->operands[0];
    needless[op->id] = checked[condition->id] || AlwaysHolds({function, condition});
    checked[condition->id] = true;
  }
  const auto applies = [&](const Instruction& op) {
    return op.opcode == Opcode::kCheck &&
           (needless[op.id] || std::ranges::any_of(op.operands, IsEmpty));
  };
  return RewriteWhere(function, applies,
                      [&](Function&, const Instruction& old, std::span<const Value> operands) {
                        if (!needless[old.id])
                          CheckWithoutEmptyDetails(old.attrs<CheckAttrs>(), operands);
                        return operands[0];
                      });
}

}  // namespace frit::ir
