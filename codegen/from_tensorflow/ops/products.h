#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

// The product of two matrices, transposed as the op's attributes say.
Value MatMul(const OpContext& op, Value a, Value b);

}  // namespace frit::ops
