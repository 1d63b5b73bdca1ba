#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "runtime/exec/run_context.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_kernel.h"

namespace frit {

// Runs a graph as dataflow: each node once its inputs are ready, independent ones side by side.
class Executor {
 public:
  // Every node must be resolved, and every node runs. Values come in through the _Arg nodes and
  // leave through the _Retval nodes.
  static absl::StatusOr<std::unique_ptr<Executor>> Create(Graph graph,
                                                          const KernelEnvironment& environment);
  virtual ~Executor() = default;

  virtual const Graph& graph() const = 0;

  // Thread-safe, and kernels may call it on other executors. Moves from `arguments`.
  virtual absl::Status Run(std::span<Tensor> arguments, std::span<Tensor> results,
                           const RunContext* context) = 0;
  absl::Status Run(std::span<Tensor> arguments, std::span<Tensor> results) {
    return Run(arguments, results, nullptr);
  }
};

}  // namespace frit
