#include "codegen/composites/normalization.h"

#include <algorithm>
#include "absl/strings/str_cat.h"
#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

void RequirePerChannel(Value vector, Value x, int axis) {
  if (vector.shape() == Shape{x.dim(axis)}) return;
  throw TypeError(absl::StrCat("expected a value for each channel of the shape ",
                               DimsToString(x.shape()), ", got shape ",
                               DimsToString(vector.shape())));
}

// A vector with an element for each channel of `x`, in the shape of `x`.
Value PerChannel(Value vector, Value x, int axis) {
  RequirePerChannel(vector, x, axis);
  return AlongAxis(vector, x.shape(), axis);
}

// For each element, the sum over the channels within `radius` of it.
Value SumOfNeighbours(Value x, Extent radius) {
  if (x.size() == 0) return x;
  const Dims ones(x.rank(), 1);
  Dims padding(x.rank(), 0);
  padding.back() = Least(radius, x.dim(-1) - 1);
  Extents sizes = ones;
  sizes.back() = 2 * padding.back() + 1;
  return ReduceWindow(Opcode::kAdd, x, {sizes, ones, ones, padding, padding});
}

Value LocalNorm(const LocalResponse& response, Value x) {
  return response.bias + response.alpha * SumOfNeighbours(Square(x), response.radius);
}

}  // namespace

Value AddBias(Value x, Value bias, int axis) { return x + PerChannel(bias, x, axis); }

Value SumPerChannel(Value x, int axis) {
  return ReduceSum(x, JoinDims({AxisRange(0, axis), AxisRange(axis + 1, x.rank())}));
}

Extent ElementsPerChannel(Value x, int axis) {
  Shape shape = x.shape();
  shape[axis] = 1;
  return NumElements(shape);
}

Moments MomentsPerChannel(Value x, int axis) {
  const double count = ElementsPerChannel(x, axis);
  const Value mean = SumPerChannel(x, axis) / count;
  return {mean, SumPerChannel(Square(x - PerChannel(mean, x, axis)), axis) / count};
}

Value Normalize(Value x, Value scale, Value offset, Value mean, Value variance, float epsilon,
                int axis) {
  for (const Value vector : {scale, variance}) RequirePerChannel(vector, x, axis);
  const Value factor = PerChannel(Rsqrt(variance + epsilon) * scale, x, axis);
  return AddBias((x - PerChannel(mean, x, axis)) * factor, offset, axis);
}

NormalizeGradients NormalizeGrad(Value dy, Value x, Value scale, Moments moments, float epsilon,
                                 int axis, bool are_own_moments) {
  const auto per_channel = [&](Value vector) { return PerChannel(vector, x, axis); };
  const Value centered = x - per_channel(moments.mean);
  const Value inverse_deviation = Rsqrt(moments.variance + epsilon);
  const Value offset_gradient = SumPerChannel(dy, axis);
  const Value covariance = SumPerChannel(dy * centered, axis);

  Value unscaled = dy;
  if (are_own_moments) {
    const double count = ElementsPerChannel(x, axis);
    unscaled = dy - per_channel(offset_gradient / count) -
               centered * per_channel(covariance / count * Square(inverse_deviation));
  }
  return {unscaled * per_channel(scale * inverse_deviation), covariance * inverse_deviation,
          offset_gradient};
}

Value LocalResponse::Normalize(Value x) const { return x * Pow(LocalNorm(*this, x), -beta); }

Value LocalResponse::Gradient(Value dy, Value x, Value y) const {
  const Value norm = LocalNorm(*this, x);
  const Value through_norms = x * SumOfNeighbours(dy * y / norm, radius);
  return dy * Pow(norm, -beta) - 2 * alpha * double{beta} * through_norms;
}

}  // namespace frit::ir
