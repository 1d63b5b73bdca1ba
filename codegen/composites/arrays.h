#pragma once

#include <span>
#include "codegen/ir/builder.h"

// Small formulas that front ends and the other composites share. Like all composites, they take
// values of the IR and no framework's ops, and throw TypeError as the builder does.
namespace frit::ir {

// For extents computed from a program's numbers: these fail rather than overflow.
Extent AddExtents(Extent a, Extent b);
Extent MultiplyExtents(Extent a, Extent b);

Value Full(Function& function, DType dtype, const Shape& shape, double value);
Value IntegerVector(Function& function, DType dtype, const Extents& values);
// The narrower of i32 and i64 that holds every number up to `limit`.
DType IndexTypeFor(Extent limit);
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
// The float that is next to `from`, in the direction of `to`.
Value NextAfter(Value from, Value to);

Value Flatten(Value x);
Value InsertAxis(Value x, int axis);
// x[..., index, ...], without that axis.
Value TakeAt(Value x, int axis, Extent index);
// Joins equal shapes along a new axis.
Value Stack(std::span<const Value> pieces, int axis);
Value MoveAxis(Value x, int from, int to);
Value PadAxis(Value x, Term fill, int axis, Extent low, Extent high);
// A vector, repeated along all axes of `shape` but `axis`.
Value AlongAxis(Value vector, const Shape& shape, int axis);

}  // namespace frit::ir
