#include "codegen/analysis/value_table.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/attributes.h"
#include "codegen/ir/trace.h"

namespace frit::ir {
namespace {

const Tensor* LargeConstant(const Instruction& op) {
  if (op.opcode != Opcode::kConstant || op.type.size() <= kSmallConstantElements) return nullptr;
  return &op.attrs<ConstantAttrs>().value();
}

bool IsScalarConstant(const Instruction& op) {
  return op.opcode == Opcode::kConstant && op.type.rank() == 0;
}

// One number throughout.
bool IsUniform(const Instruction& op) {
  return IsScalarConstant(op) ||
         (op.opcode == Opcode::kBroadcast && op.operand(0).type.rank() == 0);
}

// What a uniform value has in common with all that may equal it.
const Instruction* Identity(const Instruction* op) {
  if (!IsUniform(*op)) return op;
  return IsScalarConstant(*op) ? nullptr : Identity(&op->operand(0));
}

// Simplify makes a uniform value of it, if it is none yet.
bool BecomesUniform(const Instruction& op) {
  const bool keeps_uniform =
      IsElementwise(op.opcode) || op.opcode == Opcode::kBroadcast || op.opcode == Opcode::kReshape;
  return IsUniform(op) ||
         (keeps_uniform && std::ranges::all_of(op.operands, [](const Instruction* x) {
            return Identity(x) == nullptr;
          }));
}

size_t HashWork(const Instruction& op, std::span<const Instruction* const> operands) {
  size_t hash = absl::HashOf(op.opcode, op.type.dtype, op.type.shape, HashFields(op.attributes));
  const bool is_traced = !Extent::MayHash();
  for (const Instruction* operand : operands)
    hash = absl::HashOf(hash, is_traced ? Identity(operand) : operand);
  if (op.opcode != Opcode::kConstant) return hash;
  if (const Tensor* large = LargeConstant(op)) return absl::HashOf(hash, large->data());
  // A traced integer may equal any other, and so may what is computed from one.
  if (is_traced) return hash;
  const Tensor& small = op.attrs<ConstantAttrs>().value();
  return absl::HashOf(hash,
                      absl::string_view(static_cast<const char*>(small.data()), small.byte_size()));
}

bool SameButForOperands(const Instruction& a, const Instruction& b) {
  if (a.opcode != b.opcode || a.type != b.type) return false;
  if (const Tensor* large = LargeConstant(a)) return large->data() == LargeConstant(b)->data();
  return a.attributes == b.attributes;
}

// Among many sizes some are equal by chance, and a guard for each pair would leave a family with
// few members. So a trace merges uniform values only by their formulas. They are no work, and
// their readers still compare them by value, so the same work is merged as without a trace.
bool IsSameWork(const Instruction& a, const Instruction& b,
                std::span<const Instruction* const> operands_of_b) {
  if (Extent::MayHash())
    return std::ranges::equal(a.operands, operands_of_b) && SameButForOperands(a, b);
  if (BecomesUniform(a)) {
    const Trace::ByFormula by_formula;
    return std::ranges::equal(a.operands, operands_of_b) && SameButForOperands(a, b);
  }
  return std::ranges::equal(a.operands, operands_of_b, {}, Identity, Identity) &&
         SameButForOperands(a, b) && std::ranges::equal(a.operands, operands_of_b, AreSameValue);
}

Operands OperandsOf(const Work& work) {
  Operands operands;
  for (const Value operand : work.operands) operands.push_back(operand.get());
  return operands;
}

}  // namespace

bool AreSameValue(const Instruction* a, const Instruction* b) {
  return a == b || (IsUniform(*a) && IsUniform(*b) && SameButForOperands(*a, *b) &&
                    std::ranges::equal(a->operands, b->operands, AreSameValue));
}

size_t SameWork::operator()(const Work& work) const {
  return HashWork(work.model, OperandsOf(work));
}

bool SameWork::operator()(const Instruction* a, const Work& b) const {
  return IsSameWork(*a, b.model, OperandsOf(b));
}

size_t SameWork::operator()(const Instruction* instruction) const {
  return HashWork(*instruction, instruction->operands);
}

bool SameWork::operator()(const Instruction* a, const Instruction* b) const {
  return IsSameWork(*a, *b, b->operands);
}

}  // namespace frit::ir
