#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "frit/launch.h"
#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

size_t BytesOf(const FritBuffer& buffer);

// What the inputs of a launch node are, and those that it keeps itself.
struct InputLayout {
  explicit InputLayout(const FritLaunch* launch, FritEngine* engine_on_gpu = nullptr);

  FritEngine* const gpu;                    // Null unless they lie on a GPU.
  std::vector<FritLaunchInputInfo> inputs;  // Without the guards.
  std::vector<int> guarded;                 // In the order of their guards.
  std::vector<int> variables;
  std::vector<int> written;
  bool gathers = false;  // Then it writes nothing.
  // The first gather switches a variable to TensorFlow's sparse mode, which may replace its buffer.
  mutable std::atomic<bool> has_gathered = false;
  // The states of its random ops, which are the last of `inputs`.
  mutable std::vector<std::array<int64_t, 3>> counters;
  mutable std::mutex counters_mutex;
};

// The inputs of one run of a launch node, with its variables locked for as long as this lives.
class LaunchInputs {
 public:
  LaunchInputs(const InputLayout& layout, TF_OpKernelContext* context, TF_Status* status);

  std::span<const FritBuffer> buffers() const { return buffers_; }
  // A run on these, to which the caller adds how it keeps and allocates tensors.
  FritLaunchRun RunInto(std::span<FritTensor*> results) const;
  // Null for a variable that is locked or missing.
  TF_Tensor* value(size_t input) const { return values_[input].get(); }
  bool IsMissing(size_t input) const { return buffers_[input].dtype == FRIT_DTYPE_UNKNOWN; }

  // Trades the locks for references, so that it can outlive its kernel's call. It must write no
  // variable. Sparse updates may then reach a table while the launch gathers from it, as they may
  // between two gathers of TensorFlow's.
  void Unlock();

  // Of a launch on a GPU, for its fallback: stands copies on the host in for them all, and then
  // gives the written variables their copies' contents.
  void Download();
  void UploadVariables() const;

 private:
  Owned<TF_Tensor> Get(int input) const;
  Owned<TF_Tensor> GetVariable(int input) const;
  void LockVariables();
  void LockCounters();
  void Describe(int input, const TF_Tensor* tensor);
  static CopyFunction CopyVariable;

  const InputLayout& layout_;
  TF_OpKernelContext* context_;
  TF_Status* status_;
  // So that a launch of a few dozen inputs allocates nothing to list them.
  std::array<std::byte, 4096> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Owned<TF_Tensor>> values_;
  std::pmr::vector<int> locked_{&memory_};
  Owned<TF_VariableInputLockHolder> lock_;
  std::unique_lock<std::mutex> counters_lock_;
  std::pmr::vector<FritBuffer> buffers_;
  std::pmr::vector<int64_t> extents_{&memory_};  // Of all the values, and then of the variables.
  std::vector<std::pair<void*, Owned<TF_Tensor>>> downloaded_variables_;  // By address on the GPU.
  FritError* copy_error_ =
      nullptr;  // From a call of TensorFlow's, which nothing may be thrown across.
};

}  // namespace frit::plugin
