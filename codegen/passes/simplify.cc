#include "codegen/passes/simplify.h"

#include <array>

#include "codegen/ir/rewrite.h"
#include "codegen/passes/absorb_result_transposes.h"
#include "codegen/passes/multiply_by_reciprocals.h"
#include "codegen/passes/prune_checks.h"
#include "codegen/passes/rules/rules.h"
#include "codegen/passes/value_table.h"

namespace frit::ir {
namespace {

// The first that applies wins.
constexpr std::array kRules = {
    rules::RemoveEmptyValues,      rules::FoldConstants,      rules::ApplyIdentities,
    rules::ComputeBeforeBroadcast, rules::ComputeBeforePad,   rules::SimplifyViews,
    rules::SimplifySlicing,        rules::SimplifyReductions,
};

// Simplifies each instruction as it is rebuilt, and at once whatever the rules build for it, so
// that one sweep leaves nothing for the rules to do.
class Sweep {
 public:
  bool Run(Function& function) {
    const int size = function.size();
    table_.reserve(size);
    Rewrite(function, [&](Function& out, const Instruction& old, std::span<const Value> operands) {
      const bool is_pinned = old.opcode == Opcode::kCopy && old.type.size() > 0;
      if (is_pinned || old.opcode == Opcode::kCheck) return Value();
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

bool Simplify(Function& function) {
  bool changed = false;
  for (bool again = true; again;) {
    changed |= Sweep().Run(function);
    // These depend on how values are used, which is known only between sweeps.
    again = PruneChecks(function);
    again |= AbsorbResultTransposes(function);
    again |= MultiplyByReciprocals(function);
    changed |= again;
  }
  return changed;
}

}  // namespace frit::ir
