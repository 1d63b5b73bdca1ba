#include "codegen/composites/arrays.h"

#include <cmath>
#include <limits>
#include <utility>
#include <vector>
#include "absl/strings/str_cat.h"

namespace frit::ir {

namespace {

Extent Exactly(Arithmetic op, Extent a, const char* sign, Extent b) {
  if (const std::optional<Extent> result = Checked(op, a, b)) return *result;
  throw TypeError(absl::StrCat("the extent ", a.value(), sign, b.value(), " is too large"));
}

void RequireAxis(int axis, int rank) {
  if (axis < 0 || axis >= rank)
    throw TypeError(absl::StrCat("a shape of rank ", rank, " has no axis ", axis));
}

}  // namespace

Extent AddExtents(Extent a, Extent b) { return Exactly(Arithmetic::kAdd, a, " + ", b); }
Extent MultiplyExtents(Extent a, Extent b) { return Exactly(Arithmetic::kMul, a, " * ", b); }

Value Full(Function& function, DType dtype, const Shape& shape, double value) {
  return BroadcastTo(Scalar(function, dtype, value), shape);
}

Value IntegerVector(Function& function, DType dtype, const Extents& values) {
  return IntegerConstant(function, dtype, {std::ssize(values)}, values);
}

DType IndexTypeFor(Extent limit) {
  return limit <= std::numeric_limits<int32_t>::max() ? DType::kInt32 : DType::kInt64;
}

Value Coordinates(Function& function, const Shape& shape, int axis) {
  return Iota(function, {IndexTypeFor(shape[axis]), shape}, axis);
}

Value Widen(Value x) { return Convert(x, AccumulatorType(x.dtype())); }
Value IsNan(Value x) { return Ne(x, x); }
Value IsFinite(Value x) { return Lt(Abs(x), INFINITY); }
Value Square(Value x) { return x * x; }
Value Sign(Value x) { return Select(Gt(x, 0), 1, Select(Lt(x, 0), -1, x)); }
Value Clamp(Value x, Term low, Term high) { return Max(Min(x, high), low); }

Value WithSignOf(Value magnitude, Value sign) {
  const DType bits = ByteWidth(sign.dtype()) == 8 ? DType::kInt64 : DType::kInt32;
  return Select(Lt(Bitcast(Widen(sign), bits), 0), -magnitude, magnitude);
}

// On the bits, since float comparisons take denormals for zero.
Value NextAfter(Value from, Value to) {
  const DType bits = ByteWidth(from.dtype()) == 8 ? DType::kInt64 : DType::kInt32;
  const Value sign = Constant(from.function(), IdentityOf(Opcode::kMax, bits));
  const auto rank = [&](Value x) {
    const Value raw = Bitcast(x, bits);
    return Select(Lt(raw, 0), sign - raw, raw);
  };
  const Value start = rank(from);
  const Value next = start + Select(Lt(start, rank(to)), 1, FullLike(start, -1));
  const Value stepped = Bitcast(Select(Lt(Min(start, next), 0), sign - next, next), from.dtype());
  return Select(IsNan(from) | IsNan(to), from + to, Select(Eq(start, rank(to)), to, stepped));
}

Value Flatten(Value x) { return Reshape(x, {x.size()}); }

Value InsertAxis(Value x, int axis) {
  RequireAxis(axis, x.rank() + 1);
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return Reshape(x, std::move(shape));
}

Value TakeAt(Value x, int axis, Extent index) {
  RequireAxis(axis, x.rank());
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return Reshape(SliceAxis(x, axis, index, 1), std::move(shape));
}

Value Stack(std::span<const Value> pieces, int axis) {
  std::vector<Value> expanded;
  for (const Value piece : pieces) {
    if (piece.shape() != pieces[0].shape()) {
      throw TypeError(absl::StrCat("cannot stack the shapes ", DimsToString(pieces[0].shape()),
                                   " and ", DimsToString(piece.shape())));
    }
    expanded.push_back(InsertAxis(piece, axis));
  }
  return Concat(expanded, axis);
}

Value MoveAxis(Value x, int from, int to) {
  for (const int axis : {from, to}) RequireAxis(axis, x.rank());
  Dims permutation = AxisRange(0, x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return Transpose(x, std::move(permutation));
}

Value PadAxis(Value x, Term fill, int axis, Extent low, Extent high) {
  RequireAxis(axis, x.rank());
  Extents lows(x.rank(), 0);
  Extents highs(x.rank(), 0);
  lows[axis] = low;
  highs[axis] = high;
  return Pad(x, fill, std::move(lows), std::move(highs));
}

Value AlongAxis(Value vector, const Shape& shape, int axis) {
  return Broadcast(vector, shape, {axis});
}

}  // namespace frit::ir
