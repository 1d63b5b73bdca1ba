#pragma once

#include "absl/status/status.h"
#include "codegen/ir/ir.h"

namespace frit::ir {

// Whether the operands, attributes and type fit the opcode and each other.
absl::Status Verify(const Instruction& instruction);

// Every instruction, and that each operand and result belongs to the function, in order.
absl::Status Verify(const Function& function);

}  // namespace frit::ir
