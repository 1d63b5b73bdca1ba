#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "jit/launch/compiler.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// The back end that the flags ask for.
absl::StatusOr<std::unique_ptr<Backend>> CreateBackend(const Flags& flags, CpuDevice& host);

// Where a session's launches run: on its back end's device, unless that is an accelerator and the
// graph pins all of a cluster to the CPU. Ops outside clusters always run on the host, whatever
// device they name.
class LaunchDevices {
 public:
  // All but `backend` must outlive the result, and it the kernels of the ops that it adds.
  static absl::StatusOr<std::unique_ptr<LaunchDevices>> Create(std::unique_ptr<Backend> backend,
                                                               CpuDevice& host, const Flags& flags,
                                                               Stats& stats, OpRegistry& registry);

  const Backend& backend() const { return chosen_->backend(); }

  // Assigns each launch of a clustered graph to its device, and adds the transfers.
  absl::Status Place(Graph& graph) const;

 private:
  LaunchDevices() = default;

  const OpRegistry* registry_ = nullptr;
  std::unique_ptr<ClusterCompiler> chosen_;
  std::unique_ptr<ClusterCompiler> host_;  // Only beside an accelerator.
};

}  // namespace frit
