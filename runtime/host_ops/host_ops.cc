#include "runtime/host_ops/host_ops.h"

#include "runtime/host_ops/families.h"

namespace frit {

void RegisterHostOps(OpRegistry& registry) {
  RegisterCheckpointOps(registry);
  RegisterGraphOps(registry);
  RegisterVariableOps(registry);
  RegisterFunctionalOps(registry);
  RegisterOptionalOps(registry);
  RegisterTensorListOps(registry);
  RegisterTensorArrayOps(registry);
  RegisterQueueOps(registry);
  RegisterStringOps(registry);
  RegisterNumberTextOps(registry);
  RegisterEncodingOps(registry);
  RegisterHashingOps(registry);
  RegisterTableOps(registry);
  RegisterParsingOps(registry);
  RegisterSparseOps(registry);
  RegisterSegmentOps(registry);
  RegisterSelectionOps(registry);
  RegisterRaggedOps(registry);
  RegisterFourierOps(registry);
  RegisterAudioOps(registry);
  RegisterBoxOps(registry);
  RegisterResamplingOps(registry);
  RegisterImageFileOps(registry);
  RegisterSolverOps(registry);
}

}  // namespace frit
