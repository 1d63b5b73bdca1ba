#include "codegen/passes/value_table.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/attributes.h"

namespace frit::ir {
namespace {

const Tensor* LargeConstant(const Instruction& op) {
  if (op.opcode != Opcode::kConstant || op.type.size() <= kSmallConstantElements) return nullptr;
  return &op.attrs<ConstantAttrs>().value();
}

size_t HashWork(const Instruction& op, std::span<const Instruction* const> operands) {
  size_t hash = absl::HashOf(op.opcode, op.type.dtype, op.type.shape,
                             absl::MakeConstSpan(operands.data(), operands.size()));
  hash = absl::HashOf(hash, HashFields(op.attributes));
  if (op.opcode != Opcode::kConstant) return hash;
  if (const Tensor* large = LargeConstant(op)) return absl::HashOf(hash, large->data());
  // A traced integer may equal any other, and so may what is computed from one.
  if (!Extent::MayHash()) return hash;
  const Tensor& small = op.attrs<ConstantAttrs>().value();
  return absl::HashOf(hash,
                      absl::string_view(static_cast<const char*>(small.data()), small.byte_size()));
}

bool SameButForOperands(const Instruction& a, const Instruction& b) {
  if (a.opcode != b.opcode || a.type != b.type) return false;
  if (const Tensor* large = LargeConstant(a)) return large->data() == LargeConstant(b)->data();
  return a.attributes == b.attributes;
}

}  // namespace

size_t SameWork::operator()(const Work& work) const {
  Operands operands;
  for (const Value operand : work.operands) operands.push_back(operand.get());
  return HashWork(work.model, operands);
}

bool SameWork::operator()(const Instruction* a, const Work& b) const {
  return std::ranges::equal(a->operands, b.operands, {}, {}, &Value::get) &&
         SameButForOperands(*a, b.model);
}

size_t SameWork::operator()(const Instruction* instruction) const {
  return HashWork(*instruction, instruction->operands);
}

bool SameWork::operator()(const Instruction* a, const Instruction* b) const {
  return a->operands == b->operands && SameButForOperands(*a, *b);
}

}  // namespace frit::ir
