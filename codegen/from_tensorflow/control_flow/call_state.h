#pragma once

#include <span>
#include <vector>

#include "codegen/from_tensorflow/lowering/lowering_order.h"
#include "codegen/from_tensorflow/lowering/op_context.h"
#include "runtime/functions/function_library.h"

// What the lowerings of loops and conditionals share.
namespace frit::ops {

using OperandList = std::vector<Operand>;

// One of a call's functions.
class LoweredCallee {
 public:
  LoweredCallee(const OpContext& op, const FunctionRef& function, const OpRegistry& registry);

  // Appends its instructions.
  OperandList Call(std::span<const Operand> arguments, size_t num_results) const;
  // Whether that result is plainly the argument at the same position.
  bool PassesOn(size_t position) const;
  // Whether it is that argument, a list, with one more row, and nothing else uses either.
  bool OnlyPushesOn(size_t position) const;

 private:
  const OpContext& op_;
  FunctionBody body_;
  LoweringOrder order_;
};

// The variables and arrays whose handles a call takes, each once.
class CallVariables {
 public:
  explicit CallVariables(std::span<const Operand> operands);

  size_t size() const { return states_.size(); }
  // Appends their current values.
  void AppendTo(OperandList& operands) const;
  // Sets them to the last of `operands`, which it removes. Those that differ from how it found them
  // count as assigned.
  void TakeFrom(OperandList& operands) const;
  // Puts them back as it found them.
  void Restore() const;

 private:
  std::vector<VariableState*> states_;
  std::vector<VariableState> found_;
};

// A bool scalar, by the rule of If and While.
Value Truth(const Operand& condition);

bool AreSame(const Operand& a, const Operand& b);

// The operand in a form that can enter or leave a region: a list is stored.
Operand Passable(Function& function, const Operand& operand);
// The values that make up such an operand, and another like it made of new values.
Values Components(const Operand& operand);
Operand WithComponents(const Operand& model, std::span<const Value>& values);
// What is known of an operand that is either of these, which must have the same types.
Operand EitherOf(const Operand& a, const Operand& b);

OperandList LowerWhile(OpContext& op, const OpRegistry& registry);

}  // namespace frit::ops
