#include "codegen/passes/widen_half_products.h"

#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

bool AccumulatesHalves(const Instruction& op) {
  return op.opcode >= Opcode::kReduce && op.opcode <= Opcode::kConvFilterGrad &&
         AccumulatorType(op.type.dtype) != op.type.dtype;
}

}  // namespace

bool WidenHalfProducts(Function& function) {
  return RewriteWhere(function, AccumulatesHalves,
                      [](Function& out, const Instruction& old, std::span<const Value> operands) {
                        const Type wide{AccumulatorType(old.type.dtype), old.type.shape};
                        absl::InlinedVector<Value, 2> widened;
                        for (const Value operand : operands)
                          widened.push_back(Convert(operand, wide.dtype));
                        return Convert(Emit(out, old.opcode, wide, widened, old.attributes),
                                       old.type.dtype);
                      });
}

}  // namespace frit::ir
