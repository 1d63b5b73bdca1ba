#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "jit/tensorflow/launch_inputs.h"
#include "jit/tensorflow/session_config.h"
#include "jit/tensorflow/stop.h"
#include "jit/tensorflow/string_list.h"

namespace frit::plugin {

// Runs a cluster's original nodes with TensorFlow's own kernels, in a session of its own, and so
// gives TensorFlow's own errors. Keeping those nodes in the graph behind a Switch would cost time
// in every step, and some of TensorFlow's executors cannot run a Switch. Thread-safe.
class Fallback {
 public:
  // The launch and its layout must outlive it.
  Fallback(const FritLaunch* launch, const InputLayout& layout, const ThreadSettings& threads);

  // Gives the outputs and updates the variables. After a Failure, the variables hold the updates
  // that came before it. `stop` may be null.
  Tensors Run(const LaunchInputs& inputs, Stop* stop);

  // Counts a run that did not need it. Once it has long been idle, it frees its sessions, which
  // hold a copy of the cluster's constants.
  void Rest();

 private:
  using Session = std::shared_ptr<TF_DeprecatedSession>;
  // For each guarded variable, the first handle that it came through, or -1 if it is missing.
  using Key = std::vector<int>;

  Key KeyFor(const LaunchInputs& inputs) const;
  Session NewSession(const LaunchInputs& inputs) const;
  Tensors RunBody(TF_DeprecatedSession* session, const LaunchInputs& inputs);
  void WriteBack(TF_DeprecatedSession* session, const LaunchInputs& inputs);
  // Replaces each tensor that shares a variable's memory with a copy.
  void Detach(const LaunchInputs& inputs, Tensors& tensors) const;

  const FritLaunch* launch_;
  const InputLayout& layout_;
  const ThreadSettings threads_;
  StringList arguments_;
  StringList results_;
  StringList finals_;

  std::mutex sessions_mutex_;
  std::multimap<Key, Session> sessions_;  // A run that can be stopped takes one out for itself.
  std::atomic<int> rests_left_ = 0;
  std::mutex writing_;  // The sessions have one copy of each written variable.
};

}  // namespace frit::plugin
