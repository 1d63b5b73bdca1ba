#include <algorithm>
#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

Value ConcatWithoutEmptyPieces(Value concat) {
  std::vector<Value> pieces;
  for (const Instruction* piece : concat->operands) {
    if (piece->type.size() > 0) pieces.emplace_back(concat.function(), piece);
  }
  return Concat(pieces, concat->attrs<AxisAttrs>().axis);
}

Value Identity(Value like, Opcode combine) {
  return Splat(like.function(), {IdentityOf(combine, like.dtype())}, like.shape());
}

}  // namespace

Value RemoveEmptyValues(Value value) {
  if (value.size() == 0) {
    if (value.opcode() == Opcode::kConstant) return {};
    return Constant(value.function(), Tensor::FromIntegers(value.dtype(), value.shape(), {}));
  }
  const auto is_empty = [](const Instruction* operand) { return operand->type.size() == 0; };
  if (std::ranges::none_of(value->operands, is_empty)) return {};
  switch (value.opcode()) {
    case Opcode::kPad: return Broadcast(value.operand(1), value.shape(), {});
    case Opcode::kConcat: return ConcatWithoutEmptyPieces(value);
    case Opcode::kDynamicUpdateSlice:
    case Opcode::kScatter: return value.operand(0);
    case Opcode::kReduce: return Identity(value, value->attrs<ReduceAttrs>().combine);
    case Opcode::kReduceWindow: return Identity(value, value->attrs<ReduceWindowAttrs>().combine);
    case Opcode::kWindowWinner: return FullLike(value, -1);
    default: return FullLike(value, 0);  // Gathers and products.
  }
}

}  // namespace frit::ir::rules
