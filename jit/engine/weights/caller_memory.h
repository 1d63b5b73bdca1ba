#pragma once

#include <cstdint>
#include <span>

#include "runtime/tensor/tensor.h"

namespace frit {

// An input of a launch, in the memory of the program that runs it.
struct CallerArray {
  DType dtype = DType::kInvalid;
  std::span<const int64_t> shape;
  void* data = nullptr;
  bool stable = false;              // It stays as it is for as long as it is retained...
  bool may_be_overwritten = false;  // ...unless its owner writes to it unseen.

  bool is_missing() const { return dtype == DType::kInvalid; }

  int64_t byte_size() const { return NumElements(shape) * ByteWidth(dtype); }
  Tensor Over(RefPtr<Buffer> buffer) const {
    return {dtype, Shape(shape.begin(), shape.end()), std::move(buffer)};
  }
};

// The caller's way of keeping an input alive after the launch has returned.
struct Retainer {
  void* (*retain)(void* user_data, size_t input) = nullptr;
  void (*release)(void* retained) = nullptr;
  void* user_data = nullptr;
  int32_t (*is_abandoned)(void* retained) = nullptr;

  bool CanRetain() const { return retain != nullptr && release != nullptr; }
};

class RetainedBuffer final : public Buffer {
 public:
  RetainedBuffer(const Retainer& retainer, int input, const CallerArray& array)
      : Buffer(array.data, array.byte_size()),
        retainer_(retainer),
        retained_(retainer.retain(retainer.user_data, input)) {}
  ~RetainedBuffer() override { retainer_.release(retained_); }

  bool IsBorrowed() const override { return true; }

  // Whether the caller has let go of it, so that it can never be an input again.
  bool IsAbandoned() const {
    return retainer_.is_abandoned != nullptr && retainer_.is_abandoned(retained_) != 0;
  }

 private:
  const Retainer retainer_;
  void* const retained_;
};

// An input's memory for the length of one launch.
class CallerBuffer final : public Buffer {
 public:
  CallerBuffer(int input, const CallerArray& array, bool writable, Device* device = nullptr)
      : Buffer(array.data, array.byte_size(), device), input_(input), writable_(writable) {}

  // Null if the tensor is in any other memory.
  static const CallerBuffer* Of(const Tensor& tensor) {
    return dynamic_cast<const CallerBuffer*>(tensor.buffer().get());
  }

  int input() const { return input_; }
  bool IsBorrowed() const override { return !writable_; }

 private:
  int input_;
  bool writable_;
};

}  // namespace frit
