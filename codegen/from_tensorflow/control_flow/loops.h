#pragma once

#include "codegen/from_tensorflow/control_flow/call_state.h"

namespace frit::ops {

OperandList LowerWhile(OpContext& op, const OpRegistry& registry);

}  // namespace frit::ops
