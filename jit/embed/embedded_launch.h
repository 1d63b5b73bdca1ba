#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/embed/embedded_node.h"
#include "jit/embed/engine.h"
#include "jit/embed/retained_inputs.h"
#include "jit/launch/cluster_plans.h"
#include "runtime/exec/run_context.h"

namespace frit {

// What may end a launch early. The timeout counts from when its plan is ready.
struct LaunchStop {
  const Cancellation* cancellation = nullptr;
  std::optional<std::chrono::nanoseconds> timeout;
};

// A launch node in another executor, which owns the tensors, locks the variables, and runs the
// cluster's original nodes whenever this declines. Thread-safe.
class EmbeddedLaunch {
 public:
  static absl::StatusOr<std::unique_ptr<EmbeddedLaunch>> Create(std::shared_ptr<Engine> engine,
                                                                Node node);

  const EmbeddedCluster& embedded() const { return embedded_; }
  int num_outputs() const { return num_outputs_; }

  absl::Status CheckInputs(std::span<const CallerArray> inputs) const;
  // For each input, an earlier one that is the same variable, or -1, or kMissingVariable.
  std::vector<int> FindAliases(std::span<const CallerArray> inputs) const;

  // Takes checked inputs, and returns whether it ran. If it did, the outputs are on the host and
  // the variables' memory holds their new values; otherwise nothing has changed, as after an
  // error that comes from `stop`.
  absl::StatusOr<bool> Run(std::span<const CallerArray> inputs, const Retainer& retainer,
                           std::span<Tensor> outputs, const LaunchStop& stop = {});

 private:
  EmbeddedLaunch(std::shared_ptr<Engine> engine, ClusterCompiler& compiler, const std::string& name,
                 EmbeddedCluster embedded);

  // Fills in the values that are not held, and views them all.
  std::vector<ArgumentView> View(std::span<const CallerArray> inputs,
                                 std::span<Tensor> values) const;
  // Null if it has to decline whatever its plans.
  RefPtr<PlanEntry> FindPlan(std::span<const CallerArray> inputs, const Retainer& retainer,
                             std::span<Tensor> values);
  // Null if there is no plan to run.
  absl::StatusOr<const CompiledCluster*> CompiledFor(const RefPtr<PlanEntry>& plan);
  absl::Status Execute(const CompiledCluster& compiled, std::span<Tensor> values,
                       std::span<Tensor> results, const LaunchStop& stop);
  absl::Status Deliver(const CompiledCluster& compiled, std::span<const CallerArray> inputs,
                       const Retainer& retainer, std::span<Tensor> results) const;

  const std::shared_ptr<Engine> engine_;
  ClusterCompiler& compiler_;
  const std::string name_;
  const EmbeddedCluster embedded_;
  const int num_outputs_;
  const std::vector<bool>
      is_view_;  // By output: whether TensorFlow's would share an input's memory.
  RetainedInputs weights_;
  ClusterPlans plans_;
};

}  // namespace frit
