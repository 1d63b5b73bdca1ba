#include "codegen/ir/verifier.h"

#include "codegen/ir/type_inference.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

bool IsAmongFirst(const Function& function, int count, const Instruction* instruction) {
  return instruction != nullptr && instruction->id >= 0 && instruction->id < count &&
         &function.at(instruction->id) == instruction;
}

}  // namespace

absl::Status Verify(const Instruction& instruction) {
  FRIT_ASSIGN_OR_RETURN(const Type type, InferType(instruction));
  if (type == instruction.type) return absl::OkStatus();
  return InvalidArgument(OpcodeName(instruction.opcode), " gives ", type.ToString(), ", not ",
                         instruction.type.ToString());
}

absl::Status Verify(const Function& function) {
  for (int id = 0; id < function.size(); ++id) {
    for (const Instruction* operand : function.at(id).operands) {
      if (!IsAmongFirst(function, id, operand)) {
        return InvalidArgument("%", id, ": an operand is not an earlier instruction");
      }
    }
    FRIT_RETURN_IF_ERROR(Annotate(Verify(function.at(id)), "%", id));
  }
  for (const Instruction* result : function.results()) {
    if (!IsAmongFirst(function, function.size(), result) || result->opcode == Opcode::kCheck) {
      return InvalidArgument("a result is not a value of the function");
    }
  }
  return absl::OkStatus();
}

}  // namespace frit::ir
