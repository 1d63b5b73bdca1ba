#pragma once

#include <memory>
#include <optional>

#include "jit/tensorflow/fallback.h"

namespace frit::plugin {

// A launch node on one of TensorFlow's GPUs. It runs on TensorFlow's stream, in TensorFlow's
// memory, and on its variables in place. Only its fallback copies. Thread-safe.
class GpuLaunch {
 public:
  // `context` is that of its first run.
  GpuLaunch(const TF_Buffer& node_def, TF_OpKernelContext* context, bool uses_tf32);

  Tensors Run(TF_OpKernelContext* context, TF_Status* status);

 private:
  // Nothing if it declines.
  std::optional<Tensors> RunCompiled(const LaunchInputs& inputs, TF_OpKernelContext* context);
  Tensors RunFallback(LaunchInputs& inputs, TF_OpKernelContext* context);

  FritEngine* const engine_;
  const std::unique_ptr<FritLaunch, void (*)(FritLaunch*)> launch_;
  const InputLayout layout_;
  Fallback fallback_;
};

}  // namespace frit::plugin
