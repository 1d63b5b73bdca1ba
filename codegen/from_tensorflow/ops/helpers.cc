#include "codegen/from_tensorflow/ops/helpers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"

namespace frit::ops {
namespace {

Extent ProductOfPositive(const Extents& extents) {
  Extent product = 1;
  for (const Extent extent : extents) product = MultiplyExtents(product, Greatest(extent, 1));
  return product;
}

}  // namespace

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

void RequireSameShape(Value a, Value b) {
  Require(a.shape() == b.shape(), "shapes must be equal: ", a.shape(), " vs. ", b.shape());
}

Shape CommonShape(const Shape& a, const Shape& b) {
  std::optional<Shape> shape = BroadcastShapes(a, b);
  Require(shape.has_value(), "Incompatible shapes: ", a, " vs. ", b);
  return *std::move(shape);
}

std::pair<Extents, Extents> PaddingsInput(const OpContext& op, int input, int rows) {
  const Shape expected = {rows, 2};
  Require(op.input(input).shape() == expected, op.InputName(input), " must have the shape ",
          expected, ", got ", op.input(input).shape());
  const Extents flat = op.FlatIntsInput(input);
  std::pair<Extents, Extents> columns;
  for (size_t i = 0; i < flat.size(); ++i) {
    Require(flat[i] >= 0, op.InputName(input), " must not be negative, got ", flat);
    (i % 2 == 0 ? columns.first : columns.second).push_back(flat[i]);
  }
  return columns;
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

Value InRange(Value indices, Extent limit) {
  if (ByteWidth(indices.dtype()) < 8) indices = Convert(indices, IndexTypeFor(limit));
  return Ge(indices, 0) & Lt(indices, IntegerScalar(indices.function(), indices.dtype(), limit));
}

void CheckInRange(Value indices, Extent limit, const std::string& name) {
  Check(InRange(indices, limit), absl::StatusCode::kInvalidArgument,
        absl::StrCat(name, "[{index}] = {1} is not in [0, ", limit.ToString(), ")"),
        std::array{indices});
}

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

Value LowerReshape(OpContext& op) {
  const Value x = op.input(0);
  const Extents asked = op.input(1).rank() == 0 ? Extents{op.IntInput(1)} : op.IntsInput(1);
  Shape shape = asked;
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    // Zeros on both sides cancel.
    const bool has_zero = std::ranges::count(asked, 0) > 0;
    *unknown = (has_zero ? ProductOfPositive(x.shape()) : x.size()) / ProductOfPositive(asked);
  }
  Require(CheckedNumElements(shape) == x.size(), "cannot reshape a tensor with ", x.size(),
          " values, of shape ", x.shape(), ", to ", asked);
  return Reshape(x, std::move(shape));
}

}  // namespace frit::ops
