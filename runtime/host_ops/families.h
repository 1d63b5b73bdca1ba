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
void RegisterStringOps(OpRegistry& registry);
void RegisterNumberTextOps(OpRegistry& registry);
void RegisterEncodingOps(OpRegistry& registry);
void RegisterHashingOps(OpRegistry& registry);
void RegisterTableOps(OpRegistry& registry);
void RegisterParsingOps(OpRegistry& registry);
void RegisterSparseOps(OpRegistry& registry);
void RegisterSegmentOps(OpRegistry& registry);
void RegisterSelectionOps(OpRegistry& registry);
void RegisterRaggedOps(OpRegistry& registry);
void RegisterFourierOps(OpRegistry& registry);
void RegisterAudioOps(OpRegistry& registry);
void RegisterBoxOps(OpRegistry& registry);
void RegisterResamplingOps(OpRegistry& registry);
void RegisterImageFileOps(OpRegistry& registry);
void RegisterSolverOps(OpRegistry& registry);

}  // namespace frit
