#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "frit/launch.h"
#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// What the inputs of a launch node are.
struct InputLayout {
  explicit InputLayout(const FritLaunch* launch);

  std::vector<FritLaunchInputInfo> inputs;  // Without the guards, which follow in this order:
  std::vector<int> variables;
  std::vector<int> written;
  bool gathers = false;  // Then it writes nothing.
  // The first gather switches a variable to TensorFlow's sparse mode, which may replace its buffer.
  mutable std::atomic<bool> has_gathered = false;
};

// The inputs of one run of a launch node, with its variables locked for as long as this lives.
class LaunchInputs {
 public:
  // Throws a Failure if a variable is not initialised.
  LaunchInputs(const InputLayout& layout, TF_OpKernelContext* context, TF_Status* status);

  std::span<const FritBuffer> buffers() const { return buffers_; }
  // Null for a variable.
  TF_Tensor* value(size_t input) const { return values_[input].get(); }
  // Another reference to a value.
  Owned<TF_Tensor> Get(int input) const;

 private:
  void CheckGuards() const;
  void LockVariables();
  void Describe(int input, const TF_Tensor* tensor);
  static CopyFunction CopyVariable;

  const InputLayout& layout_;
  TF_OpKernelContext* context_;
  TF_Status* status_;
  std::vector<Owned<TF_Tensor>> values_;
  Owned<TF_VariableInputLockHolder> lock_;
  std::vector<FritBuffer> buffers_;
  std::vector<int64_t> extents_;  // Of all the values, and then of the variables.
};

}  // namespace frit::plugin
