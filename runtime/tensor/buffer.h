#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "runtime/program/ref_ptr.h"

namespace frit {

class Device;

// The alignment of all memory that Frit allocates. Kernels do not rely on it, because borrowed
// memory may have less.
inline constexpr int64_t kBufferAlignment = 64;

// Memory that tensors share. Subclasses know how to free it.
class Buffer : public RefCounted {
 public:
  void* data() const { return data_; }
  int64_t size() const { return size_; }
  // The device whose memory this is; null for the host's.
  Device* device() const { return device_; }
  // Whether somebody outside Frit owns the memory, and may change it between runs. Such memory
  // is never written, and never kept as a variable's value.
  virtual bool IsBorrowed() const { return false; }

  // Counts the text of the strings that it holds towards the run, the first time that it is called.
  virtual absl::Status ChargeText() { return absl::OkStatus(); }

 protected:
  Buffer(void* data, int64_t size, Device* device = nullptr)
      : data_(data), size_(size), device_(device) {}

 private:
  void* data_;
  int64_t size_;
  Device* device_;
};

enum class Lifetime : uint8_t {
  kAny,
  kOneLaunch,  // So it may borrow a block of any size.
};

// Uninitialised host memory. Large blocks are recycled through a bounded pool, because the page
// faults of fresh memory cost more than most kernels.
absl::StatusOr<RefPtr<Buffer>> AllocateHostBuffer(int64_t bytes,
                                                  Lifetime lifetime = Lifetime::kAny);

}  // namespace frit
