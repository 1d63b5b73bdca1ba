#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "jit/tensorflow/launch_inputs.h"
#include "jit/tensorflow/session_config.h"
#include "jit/tensorflow/string_list.h"

namespace frit::plugin {

// Runs a cluster's original nodes with TensorFlow's own kernels, in a session of its own, and so
// gives TensorFlow's own errors. Keeping those nodes in the graph behind a Switch would cost time
// in every step, and some of TensorFlow's executors cannot run a Switch. Thread-safe.
class Fallback {
 public:
  // The launch and its layout must outlive it.
  Fallback(const FritLaunch* launch, const InputLayout& layout, const ThreadSettings& threads);

  // Sets the outputs and updates the variables. After a Failure, the variables hold the updates
  // that came before it.
  void Run(const LaunchInputs& inputs, TF_OpKernelContext* context, TF_Status* status);

  // Counts a run that did not need it. Once it has long been idle, it frees its sessions, which
  // hold a copy of the cluster's constants.
  void Rest();

 private:
  using Session = std::shared_ptr<TF_DeprecatedSession>;
  using Tensors = std::vector<Owned<TF_Tensor>>;

  Session SessionFor(const LaunchInputs& inputs, TF_Status* status);
  Tensors RunBody(TF_DeprecatedSession* session, const LaunchInputs& inputs, TF_Status* status);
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
  // By the first handle that each variable came through.
  std::map<std::vector<int>, Session> sessions_;
  std::atomic<int> rests_left_ = 0;
  std::mutex writing_;  // The sessions have one copy of each written variable.
};

}  // namespace frit::plugin
