#include "codegen/ir/ir.h"

namespace frit::ir {

void Function::KeepOnly(const std::vector<bool>& live) {
  std::erase_if(parameters_, [&](const Instruction* parameter) { return !live[parameter->id]; });
  std::erase_if(instructions_, [&](const auto& instruction) { return !live[instruction->id]; });
  // Append made them mutable; they are const only to keep others from changing them.
  for (int id = 0; id < size(); ++id) const_cast<Instruction&>(at(id)).id = id;
}

}  // namespace frit::ir
