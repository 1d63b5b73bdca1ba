#pragma once

#include "runtime/ops/op_registry.h"

namespace frit {

// Adds every op that has no lowering: those that the executor runs itself, and the host kernels.
void RegisterHostOps(OpRegistry& registry);

}  // namespace frit
