#pragma once

#include "runtime/ops/op_registry.h"

namespace frit {

// The parts of RegisterHostOps.
void RegisterCheckpointOps(OpRegistry& registry);
void RegisterGraphOps(OpRegistry& registry);
void RegisterVariableOps(OpRegistry& registry);
void RegisterFunctionalOps(OpRegistry& registry);
void RegisterOptionalOps(OpRegistry& registry);
void RegisterTensorListOps(OpRegistry& registry);
void RegisterTensorArrayOps(OpRegistry& registry);
void RegisterQueueOps(OpRegistry& registry);

}  // namespace frit
