#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jit/embed/caller_gpu.h"
#include "jit/embed/shared_clusters.h"
#include "jit/engine/weights/retained_inputs.h"

namespace frit {

// A launch node in another executor, which owns the tensors, locks the variables, and runs the
// cluster's original nodes whenever this declines. Thread-safe.
class EmbeddedLaunch {
 public:
  explicit EmbeddedLaunch(std::shared_ptr<SharedCluster> shared);

  const EmbeddedCluster& embedded() const { return embedded_; }
  int num_outputs() const { return num_outputs_; }

  absl::Status CheckInputs(std::span<const CallerArray> inputs) const;
  // For each input, an earlier one that is the same variable, or -1, or kMissingVariable.
  std::vector<int> FindAliases(std::span<const CallerArray> inputs) const;

  // Takes checked inputs, and returns whether it ran. If it did, the outputs are on the host and
  // the variables' memory holds their new values; otherwise nothing has changed, as after an
  // error that comes from the options' cancellation or timeout.
  absl::StatusOr<bool> Run(std::span<const CallerArray> inputs, const Retainer& retainer,
                           std::span<Tensor> outputs, LaunchOptions options = {});
  // The same for an engine on the caller's GPU. All but the cluster's constants are in its memory.
  // Each output is the whole of one of this run's allocations, or of an input that is a value.
  absl::StatusOr<bool> RunOnGpu(std::span<const CallerArray> inputs, const CallerGpu& gpu,
                                const CallerAllocations::Callbacks& callbacks,
                                std::span<Tensor> outputs, LaunchOptions options = {});

 private:
  class Arguments;

  absl::StatusOr<bool> RunWith(Arguments& arguments, std::span<Tensor> outputs,
                               LaunchOptions options);

  const std::shared_ptr<SharedCluster> shared_;
  const std::string& name_ = shared_->name;
  const EmbeddedCluster& embedded_ = shared_->embedded;
  const int num_outputs_;
  const std::vector<bool>
      is_view_;  // By output: whether TensorFlow's would share an input's memory.
  const bool may_have_aliases_;
  RetainedInputs weights_;
  const std::shared_ptr<Launcher> launcher_;
};

}  // namespace frit
