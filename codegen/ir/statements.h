#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

namespace frit::ir {

// The typing rules of loops, branches and lists. See Opcode::kWhile.

// The types of a statement's outputs, or why its operands and attributes do not fit.
absl::StatusOr<std::vector<Type>> InferOutputs(const Instruction& statement);

// The `result` instructions that follow it.
std::span<const Instruction* const> OutputsOf(const Function& function,
                                              const Instruction& statement);

// Whether the value is all the rows of a list, however many. Its type has the first extent 0, and
// it can only be a result of the function.
bool IsOpenEnded(const Instruction& value);

RowType AsRow(const Type& type);
Type TypeOfRow(const RowType& row);

// The command that runs a statement on lists, without its registers and its rules.
Command ListCommand(const Instruction& statement);
// For the member of their family whose formulas have these values.
frit::ListRules RulesIn(const ListRules& rules, std::span<const int64_t> values = {});

}  // namespace frit::ir
