#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "cluster/launch_node.h"
#include "jit/engine/launcher.h"
#include "jit/engine/weights/stability.h"
#include "runtime/device/device.h"
#include "runtime/graph/graph.h"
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
class NodeArguments final : public LaunchArguments {
 public:
  // All must outlive it. The inputs must be on `device` already, but for the constants.
  NodeArguments(const Cluster& cluster, std::span<const Tensor> inputs, InputHistory& history,
                Device& device)
      : cluster_(cluster), inputs_(inputs), history_(history), device_(device) {}

  // Fails if a handle is not that of a variable.
  absl::Status FindVariables();

  // Brings the variables to the device, takes an atomic snapshot of them, and keeps those that the
  // cluster writes locked.
  absl::StatusOr<std::span<const ArgumentView>> Acquire() override;
  void Release() override { transaction_.reset(); }
  bool AreAwaited() const override { return transaction_ && transaction_->IsAwaited(); }
  absl::Status Commit(std::span<const int> updated, std::span<Tensor> results) override;

 private:
  int first_variable() const { return cluster_.num_constants + cluster_.num_arguments; }
  bool AreAllOnDevice() const;
  void ViewTensors();
  void ViewVariables();

  const Cluster& cluster_;
  std::span<const Tensor> inputs_;
  InputHistory& history_;
  Device& device_;
  absl::InlinedVector<RefPtr<Variable>, 8> variables_;
  std::optional<VariableTransaction> transaction_;
  absl::InlinedVector<ArgumentView, 16> views_;
};

inline constexpr const char* kToDeviceOp = "_FritToDevice";
inline constexpr const char* kToHostOp = "_FritToHost";

// Whether a tensor is a constant or a variable's value, and so likely to be the same buffer on the
// next run. First-generation variables and unclustered reads reach a launch as ordinary arguments.
inline bool IsStoredValue(Output tensor) {
  constexpr auto kForwarding =
      std::to_array<absl::string_view>({"Identity", "Enter", "RefEnter", kToDeviceOp});
  constexpr auto kStores =
      std::to_array<absl::string_view>({"Const", "ReadVariableOp", "Variable", "VariableV2"});
  while (std::ranges::count(kForwarding, tensor.node->op) > 0) tensor = tensor.node->inputs[0];
  return std::ranges::count(kStores, tensor.node->op) > 0;
}

}  // namespace frit
