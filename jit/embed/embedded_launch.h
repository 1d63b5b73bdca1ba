#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/embed/embedded_node.h"
#include "jit/embed/engine.h"
#include "jit/launch/cluster_plans.h"

namespace frit {

// A launch node in another executor, which owns the tensors, locks the variables, and runs the
// cluster's original nodes whenever this declines. Thread-safe.
class EmbeddedLaunch {
 public:
  static absl::StatusOr<std::unique_ptr<EmbeddedLaunch>> Create(std::shared_ptr<Engine> engine,
                                                                Node node);

  const EmbeddedCluster& embedded() const { return embedded_; }
  int num_outputs() const { return num_outputs_; }

  absl::Status CheckInputs(std::span<const CallerArray> inputs) const;
  // For each input, an earlier one that is the same variable, or -1.
  std::vector<int> FindAliases(std::span<const CallerArray> inputs) const;

  // Takes checked inputs, and returns whether it ran. If it did, the outputs are on the host and
  // the variables' memory holds their new values; otherwise nothing has changed.
  absl::StatusOr<bool> Run(std::span<const CallerArray> inputs, const Retainer& retainer,
                           std::span<Tensor> outputs);

 private:
  EmbeddedLaunch(std::shared_ptr<Engine> engine, ClusterCompiler& compiler, const std::string& name,
                 EmbeddedCluster embedded);

  // Fills in the values that are not held, and views them all.
  std::vector<ArgumentView> View(std::span<const CallerArray> inputs,
                                 std::span<Tensor> values) const;
  // Null if there is no plan to run.
  absl::StatusOr<const CompiledCluster*> CompiledFor(const RefPtr<PlanEntry>& plan);
  absl::Status Execute(const CompiledCluster& compiled, std::span<Tensor> values,
                       std::span<Tensor> results);
  absl::Status Deliver(const CompiledCluster& compiled, std::span<const CallerArray> inputs,
                       const Retainer& retainer, std::span<Tensor> results) const;

  const std::shared_ptr<Engine> engine_;
  ClusterCompiler& compiler_;
  const std::string name_;
  const EmbeddedCluster embedded_;
  const int num_outputs_;
  RetainedInputs weights_;
  ClusterPlans plans_;
};

}  // namespace frit
