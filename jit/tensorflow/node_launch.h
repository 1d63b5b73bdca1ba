#pragma once

#include <memory>
#include <optional>

#include "jit/tensorflow/fallback.h"

namespace frit::plugin {

// One launch node, with its plans and its fallback. Thread-safe.
class NodeLaunch {
 public:
  NodeLaunch(const TF_Buffer& node_def, const ThreadSettings& threads);

  const InputLayout& layout() const { return layout_; }

  // Nothing if it declines. `stop` may be null, and the timeout zero.
  std::optional<Tensors> RunCompiled(const LaunchInputs& inputs, const Stop* stop,
                                     double timeout_seconds);
  Tensors RunFallback(const LaunchInputs& inputs, Stop* stop) {
    return fallback_.Run(inputs, stop);
  }

  // The one, and if it declines the other.
  Tensors Run(const LaunchInputs& inputs, Stop* stop);

 private:
  const std::unique_ptr<FritLaunch, void (*)(FritLaunch*)> launch_;
  const InputLayout layout_;
  Fallback fallback_;
};

}  // namespace frit::plugin
