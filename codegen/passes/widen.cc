#include "codegen/passes/widen.h"

#include "absl/container/inlined_vector.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

Value Widened(Function& out, const Instruction& old, std::span<const Value> operands) {
  const Type wide{AccumulatorType(old.type.dtype), old.type.shape};
  absl::InlinedVector<Value, 2> widened;
  for (const Value operand : operands) widened.push_back(Convert(operand, wide.dtype));
  return Convert(Emit(out, old.opcode, wide, widened, old.attributes), old.type.dtype);
}

}  // namespace

bool WidenHalfReductions(Function& function) {
  const auto accumulates_halves = [](const Instruction& op) {
    return op.opcode >= Opcode::kReduce && op.opcode <= Opcode::kScan &&
           AccumulatorType(op.type.dtype) != op.type.dtype;
  };
  return RewriteWhere(function, accumulates_halves, Widened);
}

bool WidenFactors(Function& function) {
  const auto has_narrow_factors = [](const Instruction& op) {
    return IsProduct(op.opcode) && op.operand(0).type.dtype != op.type.dtype;
  };
  return RewriteWhere(function, has_narrow_factors, Widened);
}

}  // namespace frit::ir
