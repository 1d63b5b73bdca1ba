#pragma once

#include "codegen/ir/builder.h"

// Formulas with a vector of parameters along one `axis`, the channels.
namespace frit::ir {

Value AddBias(Value x, Value bias, int axis);
Value SumPerChannel(Value x, int axis);
Extent ElementsPerChannel(Value x, int axis);

struct Moments {
  Value mean;
  Value variance;
};
Moments MomentsPerChannel(Value x, int axis);

// (x - mean) / sqrt(variance + epsilon) * scale + offset.
Value Normalize(Value x, Value scale, Value offset, Value mean, Value variance, float epsilon,
                int axis);

struct NormalizeGradients {
  Value x;
  Value scale;
  Value offset;
};
// `are_own_moments` if they were taken from `x`, and so depend on it too.
NormalizeGradients NormalizeGrad(Value dy, Value x, Value scale, Moments moments, float epsilon,
                                 int axis, bool are_own_moments);

// y = x / (bias + alpha * the sum of the squares within `radius` channels)^beta, channels last.
struct LocalResponse {
  Extent radius;
  float bias;
  float alpha;
  float beta;

  Value Normalize(Value x) const;
  Value Gradient(Value dy, Value x, Value y) const;
};

}  // namespace frit::ir
