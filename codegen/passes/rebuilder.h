#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/ir/builder.h"

namespace frit::ir {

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
