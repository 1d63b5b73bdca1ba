#pragma once

#include "codegen/composites/normalization.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

// What fused ops share with the ops that they fuse.
namespace frit::ops {

// Where the op's `data_format`, if it has one, puts the channels of `x`.
int ChannelAxis(const OpContext& op, Value x);

// The outputs of FusedBatchNorm and its later versions.
Values LowerBatchNorm(OpContext& op);

}  // namespace frit::ops
