#pragma once

#include "absl/status/statusor.h"
#include "jit/engine/engine.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Where a session's launches run: on its back end's device, unless that is an accelerator and the
// graph pins all of a cluster to the CPU. Ops outside clusters always run on the host, whatever
// device they name.
class LaunchDevices {
 public:
  // Adds the launch op to `registry`. Both must outlive the result, and the engine that op's
  // kernels.
  static absl::StatusOr<LaunchDevices> Create(Engine& engine, OpRegistry& registry);

  // Assigns each launch of a clustered graph to its device, and adds the transfers.
  absl::Status Place(Graph& graph) const;

 private:
  LaunchDevices(const OpRegistry& registry, Device& chosen, Device& host)
      : registry_(&registry), chosen_(&chosen), host_(&host) {}

  const OpRegistry* registry_;
  Device* chosen_;
  Device* host_;
};

}  // namespace frit
