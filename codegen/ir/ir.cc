#include "codegen/ir/ir.h"

#include <algorithm>

namespace frit::ir {

const Instruction* Function::Append(Instruction&& instruction) {
  if (slabs_.empty() || slabs_.back().size() == slabs_.back().capacity()) {
    slabs_.emplace_back().reserve(std::clamp(size(), 4, 64));
  }
  Instruction& added = slabs_.back().emplace_back(std::move(instruction));
  added.id = size();
  if (added.origin == nullptr) added.origin = origin_;
  instructions_.push_back(&added);
  if (added.opcode == Opcode::kParameter) parameters_.push_back(&added);
  return &added;
}

void Function::KeepOnly(const std::vector<bool>& live) {
  std::erase_if(parameters_, [&](const Instruction* parameter) { return !live[parameter->id]; });
  int kept = 0;
  for (const Instruction* instruction : instructions_) {
    // Append made them mutable; they are const only to keep others from changing them.
    auto& own = const_cast<Instruction&>(*instruction);
    if (live[own.id]) {
      own.id = kept;
      instructions_[kept++] = instruction;
    } else if (own.opcode == Opcode::kConstant) {
      own.attributes = {};  // Its tensor may be large.
    }
  }
  instructions_.resize(kept);
}

}  // namespace frit::ir
