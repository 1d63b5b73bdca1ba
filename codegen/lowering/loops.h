#pragma once

#include "codegen/lowering/call_state.h"

namespace frit::ops {

OperandList LowerWhile(OpContext& op, const OpRegistry& registry);

}  // namespace frit::ops
