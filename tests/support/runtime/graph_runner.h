#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device/cpu_device.h"
#include "runtime/exec/executor.h"
#include "runtime/ops/op_registry.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

// Runs graphs, which share their resources.
class GraphRunner {
 public:
  // Starts with the host ops, and whatever `add_ops` adds.
  explicit GraphRunner(void (*add_ops)(OpRegistry&) = AddScalarOps, int threads = 2);

  // Enough to drive the executor without the lowerings of codegen/: Const, Identity, IdentityN,
  // NoOp, and AddV2, Less, ReadVariableOp and Assign{,Add}VariableOp on int32 scalars.
  static void AddScalarOps(OpRegistry& registry);

  OpRegistry& registry() { return registry_; }
  KernelEnvironment& environment() { return environment_; }

  // Takes the notation of graph_text.h.
  absl::StatusOr<std::unique_ptr<Executor>> Build(absl::string_view graph);
  absl::StatusOr<std::vector<Tensor>> Run(absl::string_view graph,
                                          const std::vector<std::string>& arguments = {},
                                          const RunContext* context = nullptr);
  static absl::StatusOr<std::vector<Tensor>> Run(Executor& executor,
                                                 const std::vector<std::string>& arguments = {},
                                                 const RunContext* context = nullptr);

 private:
  OpRegistry registry_;
  ResourceManager resources_;
  CpuDevice host_;
  KernelEnvironment environment_{&registry_, &resources_, &host_};
};

}  // namespace frit
