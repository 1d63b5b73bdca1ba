#include "codegen/fusion/group_keys.h"

#include "absl/hash/hash.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/trace.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;

constexpr int kNone = -1;

// The builder reads the contents of scalars, and of a transform's matrix.
bool MayBeInlined(const Instruction& constant) {
  constexpr int64_t kMostMatrixElements = 64;
  return constant.type.size() <= (constant.type.rank() == 2 ? kMostMatrixElements : 1);
}

}  // namespace

size_t GroupKeys::SameForm::operator()(const Instruction* instruction) const {
  const Instruction& op = *instruction;
  size_t hash = absl::HashOf(op.opcode, op.type.dtype, op.type.shape);
  if (op.opcode == Opcode::kConstant && MayBeInlined(op)) return absl::HashOf(hash, op.id);
  return absl::HashOf(hash, HashFields(op.attributes));
}

bool GroupKeys::SameForm::operator()(const Instruction* a, const Instruction* b) const {
  if (a->opcode != b->opcode || a->type != b->type) return false;
  if (a->opcode == Opcode::kConstant) return a == b || !MayBeInlined(*a);
  return a->attributes == b->attributes;
}

GroupKeys::GroupKeys(const std::vector<bool>& recomputed)
    : recomputed_(recomputed),
      form_by_id_(recomputed.size(), kNone),
      number_by_id_(recomputed.size(), kNone) {}

int GroupKeys::FormOf(const Instruction& instruction) {
  int& form = form_by_id_[instruction.id];
  if (form != kNone) return form;
  const Trace::ByFormula by_formula;
  form = forms_.try_emplace(&instruction, forms_.size()).first->second;
  return form;
}

int GroupKeys::NumberOf(const Instruction& value) {
  int& number = number_by_id_[value.id];
  if (number == kNone) {
    number = static_cast<int>(numbered_.size());
    numbered_.push_back(&value);
  }
  return number;
}

const GroupKeys::Key& GroupKeys::KeyOf(std::span<const Unit> members, std::span<const Unit> sinks) {
  for (const Instruction* value : numbered_) number_by_id_[value->id] = kNone;
  numbered_.clear();
  key_.clear();
  const auto add_operands = [&](std::span<const Instruction* const> operands) {
    for (const Instruction* operand : operands) key_.push_back(NumberOf(*operand));
    key_.push_back(kNone);
  };
  for (const Unit& member : members) {
    key_.insert(key_.end(), {NumberOf(*member.instruction), member.part});
    // Where a piece goes depends on the pieces before it, and a kernel holds its checks' ids.
    if (!member.IsWhole() || member.instruction->opcode == Opcode::kCheck) {
      key_.push_back(member.instruction->id);
    }
    add_operands(member.operands());
  }
  key_.push_back(kNone);
  for (const Unit& sink : sinks) key_.insert(key_.end(), {NumberOf(*sink.instruction), sink.part});
  key_.push_back(kNone);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
  for (size_t i = 0; i < numbered_.size(); ++i) {
    const Instruction& value = *numbered_[i];
    key_.insert(key_.end(), {FormOf(value), recomputed_[value.id] ? 1 : 0});
    if (recomputed_[value.id]) add_operands(value.operands);
  }
  return key_;
}

}  // namespace frit
