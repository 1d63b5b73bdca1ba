#include "codegen/passes/simplify.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/value_table.h"
#include "codegen/ir/check_message.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/absorb_result_transposes.h"
#include "codegen/passes/choose_rounding.h"
#include "codegen/passes/prune_checks.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir {
namespace {

// The first that applies wins.
constexpr std::array kRules = {
    rules::RemoveEmptyValues,      rules::FoldConstants,      rules::ApplyIdentities,
    rules::ComputeBeforeBroadcast, rules::ComputeBeforePad,   rules::SimplifyViews,
    rules::SimplifySlicing,        rules::SimplifyReductions,
};

// Returns Value() if the check stays as it is.
Value SimplifyCheck(const Instruction& old, Value condition, CheckDetails details) {
  // Most checks are on shapes. PruneChecks would find these too, but with another rebuild.
  if (IsSplatOf(condition, 1)) return condition;
  if (details == CheckDetails::kKeep) return {};
  const auto& check = old.attrs<CheckAttrs>();
  const std::vector<MessagePiece> pieces = *ParseCheckMessage(check.message);
  const auto is_text = [](const MessagePiece& piece) { return piece.kind == MessagePiece::kText; };
  if (old.operands.size() == 1 && std::ranges::all_of(pieces, is_text)) return {};
  std::string message;
  for (const MessagePiece& piece : pieces) message += is_text(piece) ? piece.text : "?";
  Check(condition, check.code, EscapeCheckMessage(message));
  return condition;
}

// By id, the short lists of integers that are only returned. Merging them would save nothing, and
// comparing them would split families of shapes.
std::vector<bool> FindShapeResults(const Function& function) {
  constexpr int64_t kLongestShape = 8;
  std::vector<bool> found(function.size());
  for (const Instruction* op : function.instructions()) {
    found[op->id] = op->opcode == Opcode::kConstant && IsInteger(op->type.dtype) &&
                    op->type.rank() == 1 && op->type.size() <= kLongestShape;
    for (const Instruction* operand : op->operands) found[operand->id] = false;
  }
  return found;
}

// Simplifies each instruction as it is rebuilt, and at once whatever the rules build for it, so
// that one sweep leaves nothing for the rules to do.
class Sweep {
 public:
  bool Run(Function& function, CheckDetails details) {
    const int size = function.size();
    table_.reserve(size);
    const std::vector<bool> is_shape_result = FindShapeResults(function);
    Rewrite(function, [&](Function& out, const Instruction& old, std::span<const Value> operands) {
      if (old.opcode == Opcode::kCheck) {
        const Value dropped = SimplifyCheck(old, operands[0], details);
        changed_ = changed_ || dropped;
        return dropped;
      }
      if (is_shape_result[old.id] || (old.opcode == Opcode::kCopy && old.type.size() > 0))
        return Value();
      // Half of what is lowered repeats earlier work, and need not even be copied.
      if (const auto known = table_.find(Work{old, operands}); known != table_.end()) {
        changed_ = true;
        return known->second;
      }
      const Value clone = CloneWith(out, old, operands);
      const Value simplest = Simplest(clone);
      changed_ = changed_ || simplest != clone;
      return simplest;
    });
    return changed_ || function.size() != size;
  }

 private:
  // For a value whose operands are their simplest.
  Value Simplest(Value value) {
    const auto [entry, is_new] = table_.try_emplace(value.get(), value);
    if (!is_new) return entry->second;
    for (const auto rule : kRules) {
      const int first_built = value.function().size();
      if (const Value replacement = rule(value)) {
        const Value simplest = SimplestOfBuilt(first_built, replacement);
        return table_[value.get()] = simplest;
      }
    }
    return value;
  }

  // For a value that a rule built, with the other instructions from `first_built` on.
  Value SimplestOfBuilt(int first_built, Value built) {
    Function& out = built.function();
    absl::InlinedVector<Value, 8> simplest;
    const auto find = [&](const Instruction* op) {
      return op->id < first_built ? Value(out, op) : simplest[op->id - first_built];
    };
    for (int id = first_built; id <= built->id; ++id) {
      const Instruction& op = out.at(id);
      absl::InlinedVector<Value, 3> operands;
      bool same_operands = true;
      for (const Instruction* operand : op.operands) {
        operands.push_back(find(operand));
        same_operands = same_operands && operands.back().get() == operand;
      }
      simplest.push_back(Simplest(same_operands ? Value(out, &op) : CloneWith(out, op, operands)));
    }
    return find(built.get());
  }

  ValueTable table_;
  bool changed_ = false;
};

}  // namespace

bool FoldShapeArithmetic(Function& function) {
  std::vector<bool> is_known(function.size());
  for (const Instruction* op : function.instructions()) {
    is_known[op->id] =
        !IsGiven(op->opcode) && op->opcode != Opcode::kCopy &&
        std::ranges::all_of(op->operands, [&](const Instruction* x) { return is_known[x->id]; });
  }
  return RewriteWhere(
      function,
      [&](const Instruction& op) {
        return is_known[op.id] && !op.operands.empty() && op.opcode != Opcode::kBroadcast;
      },
      [](Function& out, const Instruction& old, std::span<const Value> operands) {
        if (old.opcode == Opcode::kCheck) return IsSplatOf(operands[0], 1) ? operands[0] : Value();
        return rules::FoldConstants(CloneWith(out, old, operands));
      });
}

bool Simplify(Function& function, CheckDetails details) {
  bool changed = RemoveDeadCode(function);
  for (bool again = true; again;) {
    changed |= Sweep().Run(function, details);
    // These depend on how values are used, which is known only between sweeps.
    again = PruneChecks(function);
    again |= AbsorbResultTransposes(function);
    again |= ChooseRounding(function);
    changed |= again;
  }
  return changed;
}

}  // namespace frit::ir
