#include "codegen/ops/helpers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"

namespace frit::ops {

int NormalizeAxis(int64_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis ", axis, " is not in [", -rank, ", ", rank, ")");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims NormalizeAxes(Dims axes, int rank) {
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  std::ranges::sort(axes);
  Require(std::ranges::adjacent_find(axes) == axes.end(), "an axis is repeated in ", axes);
  return axes;
}

int64_t AddExtents(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "the extent ", a, " + ", b, " is too large");
  return sum;
}

int64_t MultiplyExtents(int64_t a, int64_t b) {
  int64_t product = 0;
  Require(!__builtin_mul_overflow(a, b, &product), "the extent ", a, " * ", b, " is too large");
  return product;
}

void RequireSameShape(Value a, Value b) {
  Require(a.shape() == b.shape(), "shapes must be equal: ", a.shape(), " vs. ", b.shape());
}

Shape CommonShape(const Shape& a, const Shape& b) {
  std::optional<Shape> shape = BroadcastShapes(a, b);
  Require(shape.has_value(), "Incompatible shapes: ", a, " vs. ", b);
  return *std::move(shape);
}

std::pair<Dims, Dims> PaddingsInput(const OpContext& op, int input, int rows) {
  const Shape expected = {rows, 2};
  Require(op.input(input).shape() == expected, op.InputName(input), " must have the shape ",
          expected, ", got ", op.input(input).shape());
  const Dims flat = op.ConstantInput(input).ToDims();
  std::pair<Dims, Dims> columns;
  for (size_t i = 0; i < flat.size(); ++i) {
    Require(flat[i] >= 0, op.InputName(input), " must not be negative, got ", flat);
    (i % 2 == 0 ? columns.first : columns.second).push_back(flat[i]);
  }
  return columns;
}

Value Full(Function& function, DType dtype, const Shape& shape, double value) {
  return BroadcastTo(Scalar(function, dtype, value), shape);
}

Value IntegerConstant(Function& function, DType dtype, Shape shape,
                      std::span<const int64_t> values) {
  return Constant(function, Tensor::FromIntegers(dtype, std::move(shape), values));
}

Value IntegerVector(Function& function, DType dtype, const Dims& values) {
  return IntegerConstant(function, dtype, {std::ssize(values)}, values);
}

DType IndexTypeFor(int64_t limit) {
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

Value LowestLike(Value x) {
  switch (x.dtype()) {
    case DType::kFloat16: return FullLike(x, -0x1.ffcp15);
    case DType::kBFloat16: return FullLike(x, -0x1.fep127);
    case DType::kFloat32: return FullLike(x, std::numeric_limits<float>::lowest());
    case DType::kFloat64: return FullLike(x, std::numeric_limits<double>::lowest());
    default:
      return BroadcastTo(Constant(x.function(), IdentityOf(Opcode::kMax, x.dtype())), x.shape());
  }
}

Value AtLeastLowest(Value x) {
  if (!IsFloat(x.dtype())) return x;
  const Value lowest = LowestLike(x);
  return Select(Gt(x, lowest), x, lowest);
}

Value Flatten(Value x) { return Reshape(x, {x.size()}); }

Value InsertAxis(Value x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return Reshape(x, std::move(shape));
}

Value TakeAt(Value x, int axis, int64_t index) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return Reshape(SliceAxis(x, axis, index, 1), std::move(shape));
}

Value Stack(std::span<const Value> pieces, int axis) {
  Values expanded;
  for (const Value piece : pieces) {
    RequireSameShape(pieces.front(), piece);
    expanded.push_back(InsertAxis(piece, axis));
  }
  return Concat(expanded, axis);
}

Value MoveAxis(Value x, int from, int to) {
  Dims permutation = AxisRange(0, x.rank());
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return Transpose(x, std::move(permutation));
}

Value PadAxis(Value x, Term fill, int axis, int64_t low, int64_t high) {
  Dims lows(x.rank(), 0);
  Dims highs(x.rank(), 0);
  lows[axis] = low;
  highs[axis] = high;
  return Pad(x, fill, std::move(lows), std::move(highs));
}

Value AlongAxis(Value vector, const Shape& shape, int axis) {
  return Broadcast(vector, shape, {axis});
}

Value InRange(Value indices, int64_t limit) {
  if (ByteWidth(indices.dtype()) < 8) indices = Convert(indices, IndexTypeFor(limit));
  return Ge(indices, 0) & Lt(indices, IntegerScalar(indices.function(), indices.dtype(), limit));
}

void CheckInRange(Value indices, int64_t limit, const std::string& name) {
  Check(InRange(indices, limit), absl::StatusCode::kInvalidArgument,
        absl::StrCat(name, "[{index}] = {1} is not in [0, ", limit, ")"), std::array{indices});
}

}  // namespace frit::ops
