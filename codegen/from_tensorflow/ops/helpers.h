#pragma once

#include <string>

#include "codegen/composites/arrays.h"
#include "codegen/composites/complex.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

// Small formulas and validations that many lowerings share.
namespace frit::ops {

// An axis in [-rank, rank), counted from the front.
int NormalizeAxis(int64_t axis, int rank);
// Likewise for several, which must differ. The result ascends.
Dims NormalizeAxes(Dims axes, int rank);

void RequireSameShape(Value a, Value b);
// The shape that NumPy would broadcast both to.
Shape CommonShape(const Shape& a, const Shape& b);
// The two columns of a constant [rows, 2] input, none of whose elements may be negative.
std::pair<Extents, Extents> PaddingsInput(const OpContext& op, int input, int rows);

// Input 0 in the shape that input 1 gives, where one extent may be -1.
Value LowerReshape(OpContext& op);

// The least finite value of x's type.
Value LowestLike(Value x);
// x, but that where x is NaN or minus infinity. TensorFlow's searches for a maximum start from it,
// and pass over both.
Value AtLeastLowest(Value x);

// Whether each index is in [0, limit).
Value InRange(Value indices, Extent limit);
// Fails the run unless all are. The message calls them `name`.
void CheckInRange(Value indices, Extent limit, const std::string& name);

inline Operand ToOperand(Complex z) { return {z.real, z.imaginary}; }
Complex ComplexInput(const OpContext& op, int i);
// As OpContext's ReadVariable and AssignVariable, with both parts if `dtype` is complex.
Operand ReadParts(const OpContext& op, int i, DType dtype);
void AssignParts(const OpContext& op, int i, DType dtype, const Operand& value);

}  // namespace frit::ops
