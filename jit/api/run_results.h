#pragma once

#include <memory>
#include <span>
#include <utility>

#include "absl/container/fixed_array.h"
#include "jit/api/boundary.h"

namespace frit::api {

// A run's outputs on their way to the caller. Their handles are made beforehand, so that a run
// which has updated variables cannot then fail for want of memory.
class RunResults {
 public:
  explicit RunResults(size_t count) : tensors_(count), handles_(count) {
    for (std::unique_ptr<FritTensor>& handle : handles_) handle = std::make_unique<FritTensor>();
  }

  std::span<Tensor> tensors() { return {tensors_.data(), tensors_.size()}; }

  void GiveTo(FritTensor** outputs) {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      handles_[i]->value = std::move(tensors_[i]);
      outputs[i] = handles_[i].release();
    }
  }

 private:
  static constexpr size_t kInlineCount = 8;

  absl::FixedArray<Tensor, kInlineCount> tensors_;
  absl::FixedArray<std::unique_ptr<FritTensor>, kInlineCount> handles_;
};

}  // namespace frit::api
