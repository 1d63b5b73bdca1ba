#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "cluster/launch_node.h"
#include "jit/cache/signature.h"
#include "jit/launch/stability.h"
#include "runtime/resources/variable.h"

namespace frit {

// What is known of a launch node's inputs from one launch to the next.
class InputHistory {
 public:
  InputHistory(const Node& launch, const Cluster& cluster);

  // Null for an input that can never be stable, such as a feed or the result of arithmetic.
  StabilityTracker* tracker(int input) { return trackers_[input].get(); }

 private:
  std::vector<std::unique_ptr<StabilityTracker>> trackers_;
};

// The inputs of one launch, with the variables behind its handles.
class LaunchArguments {
 public:
  // Both must outlive it.
  LaunchArguments(const Cluster& cluster, std::span<const Tensor> inputs)
      : cluster_(cluster), inputs_(inputs) {}

  // Fails if a handle is not that of a variable.
  absl::Status FindVariables();

  // Takes an atomic snapshot of the variables, and keeps those that the cluster writes locked.
  void Lock(InputHistory& history);
  void Unlock() { transaction_.reset(); }

  // These need the lock.
  std::span<const ArgumentView> views() const { return views_; }
  absl::Status Assign(int argument, Tensor value) {
    return transaction_->Assign(argument - first_variable(), std::move(value));
  }

 private:
  int first_variable() const { return cluster_.num_constants + cluster_.num_arguments; }
  void ViewTensors(InputHistory& history);
  void ViewVariables(InputHistory& history);

  const Cluster& cluster_;
  std::span<const Tensor> inputs_;
  absl::InlinedVector<RefPtr<Variable>, 8> variables_;
  std::optional<VariableTransaction> transaction_;
  absl::InlinedVector<ArgumentView, 16> views_;
};

}  // namespace frit
