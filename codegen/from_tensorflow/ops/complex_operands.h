#pragma once

#include "codegen/composites/complex.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

inline Operand ToOperand(Complex z) { return {z.real, z.imaginary}; }
Complex ComplexInput(const OpContext& op, int i);
// As OpContext's ReadVariable and AssignVariable, with both parts if `dtype` is complex.
Operand ReadParts(const OpContext& op, int i, DType dtype);
void AssignParts(const OpContext& op, int i, DType dtype, const Operand& value);

}  // namespace frit::ops
