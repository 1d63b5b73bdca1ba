#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/ir/builder.h"

namespace frit::ir {

// All of this is for functions without statements, such as the blocks that Split makes.

// Builds a replacement for `old` in `out`, given its operands there; or returns Value() to keep
// it. For a check, returning any value drops the check.
using RewriteRule = absl::FunctionRef<Value(Function& out, const Instruction& old,
                                            std::span<const Value> operands)>;

// Rebuilds `function` in order, offering each instruction but the parameters to `rule`, and then
// drops what no result or check needs. Parameters all stay, and new instructions inherit the
// origin of the one they replace. Returns whether the rule replaced anything.
bool Rewrite(Function& function, RewriteRule rule);

// Rewrite, offering `rule` only the instructions that `applies` accepts. If there are none, the
// function is not rebuilt.
bool RewriteWhere(Function& function, absl::FunctionRef<bool(const Instruction&)> applies,
                  RewriteRule rule);

// `old` as it is, on other operands.
Value CloneWith(Function& out, const Instruction& old, std::span<const Value> operands);

// Returns whether anything was dead.
bool RemoveDeadCode(Function& function);

// By id, how many times each instruction is an operand or a result.
std::vector<int> CountUses(const Function& function);

// Rewrite, for passes whose replacements read more than the instruction's own operands.
class Rebuilder {
 public:
  explicit Rebuilder(Function& function);

  // Offers `rule` each instruction in order, but for the parameters and those that were asked for
  // early. It returns a replacement, or Value() to keep the instruction.
  void Visit(absl::FunctionRef<Value(const Instruction& old)> rule);

  // What stands for `old` in the new function. One that Visit has not reached is copied now, with
  // all that it needs.
  Value operator[](const Instruction& old);

  Function& out() { return out_; }
  // Whether anything stands for `old` yet.
  bool Has(const Instruction& old) const { return static_cast<bool>(values_[old.id]); }
  // Replaces an instruction ahead of its turn.
  void Replace(const Instruction& old, Value value) { values_[old.id] = value; }

  // Puts the new function in place of the old, without its dead code.
  void Finish() &&;

 private:
  Function& function_;
  Function out_;
  std::vector<Value> values_;
};

}  // namespace frit::ir
