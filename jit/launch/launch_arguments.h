#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "cluster/launch_node.h"
#include "jit/cache/signature.h"
#include "jit/launch/stability.h"
#include "runtime/device/device.h"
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
  // All must outlive it. The inputs must be on `device` already, but for the constants.
  LaunchArguments(const Cluster& cluster, std::span<const Tensor> inputs, Device& device)
      : cluster_(cluster), inputs_(inputs), device_(device) {}

  // Fails if a handle is not that of a variable.
  absl::Status FindVariables();

  // Brings the variables to the device, takes an atomic snapshot of them, and keeps those that the
  // cluster writes locked.
  absl::Status Lock(InputHistory& history);
  void Unlock() { transaction_.reset(); }

  // These need the lock.
  std::span<const ArgumentView> views() const { return views_; }
  bool AreAwaited() const { return transaction_ && transaction_->IsAwaited(); }
  absl::Status Assign(int argument, Tensor value) {
    return transaction_->Assign(argument - first_variable(), std::move(value));
  }

 private:
  int first_variable() const { return cluster_.num_constants + cluster_.num_arguments; }
  bool AreAllOnDevice() const;
  void ViewTensors(InputHistory& history);
  void ViewVariables(InputHistory& history);

  const Cluster& cluster_;
  std::span<const Tensor> inputs_;
  Device& device_;
  absl::InlinedVector<RefPtr<Variable>, 8> variables_;
  std::optional<VariableTransaction> transaction_;
  absl::InlinedVector<ArgumentView, 16> views_;
};

}  // namespace frit
