#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <optional>

#include "jit/tensorflow/node_launch.h"

namespace frit::plugin {

// What a kernel keeps from one run to the next.
struct KeptLaunch {
  KeptLaunch(const TF_Buffer& node_def, const ThreadSettings& threads)
      : launch(node_def, threads) {}

  NodeLaunch launch;
  std::atomic<int> wariness = 0;  // So many more deferred runs are expected to be long.
};

// One run of a launch that holds a loop. TensorFlow tells a plugin's kernel of no timeout or
// failure, but it does free a stopped step's tensors. So a long run goes on in a thread of its own,
// while a loop of TensorFlow's waits for it, and ends when the tensor that is its ticket does.
//
// Handing over would cost a quick run too much. That is tried on the kernel's own thread, and
// starts again if it turns out to be long, which is harmless since it writes no variable.
class alignas(64) DeferredRun {
 public:
  // Gives the ticket.
  static Owned<TF_Tensor> Start(std::shared_ptr<KeptLaunch> kept,
                                std::unique_ptr<LaunchInputs> inputs);
  static DeferredRun& Of(const TF_Tensor* ticket);

  ~DeferredRun();

  // Waits a little, and returns whether it is still going on.
  bool Await() const;
  // Once, after that has said no.
  Tensors Finish();

 private:
  DeferredRun(std::shared_ptr<KeptLaunch> kept, std::unique_ptr<LaunchInputs> inputs)
      : kept_(std::move(kept)), inputs_(std::move(inputs)) {}

  void Begin();
  Tensors RunApart(bool has_declined);

  const std::shared_ptr<KeptLaunch> kept_;
  std::unique_ptr<LaunchInputs> inputs_;
  Tensors outputs_;  // Of a quick run.
  std::optional<Stop> stop_;
  std::future<Tensors> long_run_;
};

}  // namespace frit::plugin
