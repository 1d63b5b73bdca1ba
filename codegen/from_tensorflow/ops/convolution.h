#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

enum class ConvKind : uint8_t { k2D, k3D, kDepthwise };

// Convolves input 0 with input 1, as the op's attributes say.
Value Convolve(const OpContext& op, ConvKind kind);

}  // namespace frit::ops
