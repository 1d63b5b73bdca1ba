#pragma once

#include "codegen/lowering/op_context.h"

// The per-channel formulas that fused ops also apply.
namespace frit::ops {

// Where the op's `data_format`, if it has one, puts the channels of `x`.
int ChannelAxis(const OpContext& op, Value x);

Value AddBias(Value x, Value bias, int axis);

// (x - mean) / sqrt(variance + epsilon) * scale + offset, with a vector of each along `axis`.
Value Normalize(Value x, Value scale, Value offset, Value mean, Value variance, float epsilon,
                int axis);

// The outputs of FusedBatchNorm and its later versions.
Values LowerBatchNorm(OpContext& op);

}  // namespace frit::ops
