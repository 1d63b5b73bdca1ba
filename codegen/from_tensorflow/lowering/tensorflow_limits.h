#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

// On a node that has TensorFlow's own kernel to fall back on. Lowering then refuses the shapes that
// this kernel does, and may fail a check on rare values for which it would give another answer.
inline constexpr const char* kMayDeclineAttr = "_frit_may_decline";

// Rejects a node, which has been lowered, whose shapes are beyond TensorFlow's CPU kernel.
void RequireWithinTensorFlowsLimits(const OpContext& op);

}  // namespace frit::ops
