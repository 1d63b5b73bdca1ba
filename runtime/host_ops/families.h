#pragma once

#include "runtime/ops/op_registry.h"

namespace frit {

// The parts of RegisterHostOps, each in the file of its name.
void RegisterCheckpointOps(OpRegistry& registry);
void RegisterGraphOps(OpRegistry& registry);
void RegisterVariableOps(OpRegistry& registry);

}  // namespace frit
