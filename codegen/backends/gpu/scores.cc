#include "codegen/backends/gpu/scores.h"

#include <algorithm>
#include <optional>

#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::gpu {

using ir::Opcode;

bool IsThinProduct(const ir::Instruction& op) {
  return op.opcode == Opcode::kDot && IsContraction(op) && TermCount(op) <= kMaxHeadWidth;
}

bool PassesScoresOn(const ir::Instruction& op) {
  return IsElementwise(op.opcode) || op.opcode == Opcode::kReshape ||
         op.opcode == Opcode::kTranspose;
}

std::vector<ScoreKind> FindScores(const ir::Function& function) {
  std::vector<ScoreKind> kinds(function.size());
  for (const ir::Instruction* op : function.instructions()) {
    ScoreKind& kind = kinds[op->id];
    if (IsThinProduct(*op)) kind = ScoreKind::kLogit;
    if (!PassesScoresOn(*op)) continue;
    for (const ir::Instruction* operand : op->operands) kind = std::max(kind, kinds[operand->id]);
    if (op->opcode == Opcode::kExp && kind == ScoreKind::kLogit) kind = ScoreKind::kWeight;
  }
  return kinds;
}

bool TurnWeightedSums(ir::Function& function) {
  const std::vector<ScoreKind> kinds = FindScores(function);
  // The result's axis that should be last, and is not.
  const auto columns_of = [&](const ir::Instruction& dot) -> std::optional<int64_t> {
    if (dot.opcode != Opcode::kDot) return std::nullopt;
    const bool is_left = kinds[dot.operand(0).id] == ScoreKind::kWeight;
    if (!is_left && kinds[dot.operand(1).id] != ScoreKind::kWeight) return std::nullopt;
    const auto& [lhs, rhs] = dot.attrs<ir::DotAttrs>();
    for (int64_t axis = dot.type.rank() - 1; axis >= 0; --axis) {
      if (std::ranges::count(is_left ? lhs : rhs, axis) > 0) continue;
      const bool moves = axis < dot.type.rank() - 1 && dot.type.shape[axis] <= kMaxHeadWidth;
      return moves ? std::optional(axis) : std::nullopt;
    }
    return std::nullopt;
  };
  return RewriteWhere(
      function, [&](const ir::Instruction& op) { return columns_of(op).has_value(); },
      [&](ir::Function&, const ir::Instruction& old, std::span<const ir::Value> operands) {
        Dims swapped = ir::AxisRange(0, old.type.rank());
        std::swap(swapped[*columns_of(old)], swapped.back());
        auto [lhs, rhs] = old.attrs<ir::DotAttrs>();
        for (Dims* labels : {&lhs, &rhs}) {
          for (int64_t& label : *labels) label = label < old.type.rank() ? swapped[label] : label;
        }
        return Transpose(Dot(operands[0], operands[1], lhs, rhs, old.type.rank()), swapped);
      });
}

}  // namespace frit::gpu
