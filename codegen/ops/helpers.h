#pragma once

#include <span>
#include <string>

#include "codegen/lowering/op_context.h"

// Small formulas and validations that many lowerings share.
namespace frit::ops {

// An axis in [-rank, rank), counted from the front.
int NormalizeAxis(int64_t axis, int rank);
// Likewise for several, which must differ. The result ascends.
Dims NormalizeAxes(Dims axes, int rank);
// For extents computed from a graph's numbers: these fail rather than overflow.
int64_t AddExtents(int64_t a, int64_t b);
int64_t MultiplyExtents(int64_t a, int64_t b);

void RequireSameShape(Value a, Value b);
// The shape that NumPy would broadcast both to.
Shape CommonShape(const Shape& a, const Shape& b);
// The two columns of a constant [rows, 2] input, none of whose elements may be negative.
std::pair<Dims, Dims> PaddingsInput(const OpContext& op, int input, int rows);

Value Full(Function& function, DType dtype, const Shape& shape, double value);
Value IntegerConstant(Function& function, DType dtype, Shape shape,
                      std::span<const int64_t> values);
Value IntegerVector(Function& function, DType dtype, const Dims& values);
// The narrower of i32 and i64 that holds every number up to `limit`.
DType IndexTypeFor(int64_t limit);
// Each element's coordinate along `axis`, in IndexTypeFor its extent.
Value Coordinates(Function& function, const Shape& shape, int axis);

// 16-bit floats as f32, so that a formula rounds only once.
Value Widen(Value x);
Value IsNan(Value x);
Value IsFinite(Value x);
Value Square(Value x);
// -1, 0 or 1, and NaN for NaN.
Value Sign(Value x);
Value Clamp(Value x, Term low, Term high);
// `magnitude`, which is not negative, with the sign of `sign`.
Value WithSignOf(Value magnitude, Value sign);

// The least finite value of x's type.
Value LowestLike(Value x);
// x, but that where x is NaN or minus infinity. TensorFlow's searches for a maximum start from it,
// and pass over both.
Value AtLeastLowest(Value x);

Value Flatten(Value x);
Value InsertAxis(Value x, int axis);
// x[..., index, ...], without that axis.
Value TakeAt(Value x, int axis, int64_t index);
// Joins equal shapes along a new axis.
Value Stack(std::span<const Value> pieces, int axis);
Value MoveAxis(Value x, int from, int to);
Value PadAxis(Value x, Term fill, int axis, int64_t low, int64_t high);
// A vector, repeated along all axes of `shape` but `axis`.
Value AlongAxis(Value vector, const Shape& shape, int axis);

// Whether each index is in [0, limit).
Value InRange(Value indices, int64_t limit);
// Fails the run unless all are. The message calls them `name`.
void CheckInRange(Value indices, int64_t limit, const std::string& name);

}  // namespace frit::ops
