#include "codegen/passes/value_table.h"

#include "absl/hash/hash.h"
#include "codegen/ir/attributes.h"
#include "codegen/passes/patterns.h"

namespace frit::ir {
namespace {

const Tensor* LargeConstant(const Instruction& op) {
  if (op.opcode != Opcode::kConstant || op.type.size() <= kSmallConstantElements) return nullptr;
  return &op.attrs<ConstantAttrs>().value;
}

}  // namespace

size_t SameWork::operator()(const Instruction* instruction) const {
  const Instruction& op = *instruction;
  size_t hash = absl::HashOf(op.opcode, op.type.dtype, op.type.shape, op.operands);
  ForEachField(op.attributes,
               [&](const char* /*name*/, const auto& field) { hash = absl::HashOf(hash, field); });
  if (op.opcode != Opcode::kConstant) return hash;
  if (const Tensor* large = LargeConstant(op)) return absl::HashOf(hash, large->data());
  const Tensor& small = op.attrs<ConstantAttrs>().value;
  return absl::HashOf(hash,
                      absl::string_view(static_cast<const char*>(small.data()), small.byte_size()));
}

bool SameWork::operator()(const Instruction* a, const Instruction* b) const {
  if (a->opcode != b->opcode || a->operands != b->operands || a->type != b->type) return false;
  if (const Tensor* large = LargeConstant(*a)) return large->data() == LargeConstant(*b)->data();
  return a->attributes == b->attributes;
}

}  // namespace frit::ir
