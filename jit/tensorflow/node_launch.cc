#include "jit/tensorflow/node_launch.h"

#include <algorithm>
#include <vector>

#include "jit/tensorflow/library.h"
#include "jit/tensorflow/tensor_memory.h"

namespace frit::plugin {

NodeLaunch::NodeLaunch(const TF_Buffer& node_def, const ThreadSettings& threads)
    : launch_(CreateLaunch(EngineWith(threads.intra_op), node_def), library.launch_free),
      layout_(launch_.get()),
      fallback_(launch_.get(), layout_, threads) {}

std::optional<Tensors> NodeLaunch::RunCompiled(const LaunchInputs& inputs, const Stop* stop,
                                               double timeout_seconds) {
  std::vector<FritTensor*> results(library.launch_output_count(launch_.get()));
  Tensors outputs(results.size());
  FritLaunchRun run = inputs.RunInto(results);
  run.user_data = const_cast<LaunchInputs*>(&inputs);
  // While we hold a variable's buffer, TensorFlow's writers copy it.
  run.retain = [](void* from, size_t input) -> void* {
    return Share(static_cast<const LaunchInputs*>(from)->value(input)).release();
  };
  run.is_abandoned = [](void* tensor) -> int32_t {
    return IsLastReference(static_cast<TF_Tensor*>(tensor)) ? 1 : 0;
  };
  run.timeout_seconds = timeout_seconds;
  run.cancellation = stop != nullptr ? stop->cancellation() : nullptr;
  int32_t ran = 0;
  Check(library.launch_run(launch_.get(), &run, &ran));
  if (ran == 0) return std::nullopt;

  std::ranges::transform(results, outputs.begin(), Adopt);
  fallback_.Rest();
  return outputs;
}

Tensors NodeLaunch::Run(const LaunchInputs& inputs, Stop* stop) {
  std::optional<Tensors> outputs = RunCompiled(inputs, stop, /*timeout_seconds=*/0);
  return outputs ? *std::move(outputs) : RunFallback(inputs, stop);
}

}  // namespace frit::plugin
