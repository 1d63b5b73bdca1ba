#include "codegen/from_tensorflow/ops/complex_operands.h"

namespace frit::ops {

Complex ComplexInput(const OpContext& op, int i) {
  const Operand& operand = op.operand(i);
  return operand.imaginary ? Complex{operand.value, operand.imaginary} : AsComplex(op.input(i));
}

Operand ReadParts(const OpContext& op, int i, DType dtype) {
  return {op.ReadVariable(i, dtype), op.variable(i).current.imaginary};
}

void AssignParts(const OpContext& op, int i, DType dtype, const Operand& value) {
  op.AssignVariable(i, dtype, value.value);
  if (!value.imaginary) return;
  OpContext(op.node(), op.function(), op.operands(), OpContext::Part::kImaginary)
      .AssignVariable(i, dtype, value.imaginary);
}

}  // namespace frit::ops
