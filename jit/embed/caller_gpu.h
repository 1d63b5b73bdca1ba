#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/gpu/gpu_device.h"

namespace frit {

// The GPU of another executor, whose stream and memory its launches use.
class CallerGpu {
 public:
  enum class Direction : uint8_t { kToHost, kToDevice, kOnDevice };

  // The legacy stream stands for one that the caller cannot name. See GpuDevice::OnStream.
  static absl::StatusOr<CallerGpu> Open(void* stream, int ordinal);

  GpuDevice& device() const { return *device_; }

  // Runs `work` after all that the caller has queued, and before all that it queues later. On its
  // own stream, that takes no waiting.
  absl::Status InTurn(absl::FunctionRef<absl::Status()> work) const;

  // The host's memory has been read or written on return.
  absl::Status Copy(void* to, const void* from, int64_t bytes, Direction direction) const;

 private:
  explicit CallerGpu(GpuDevice& device) : device_(&device) {}

  GpuDevice* device_;
};

// For as long as it lives, this thread's memory on that GPU is the caller's. See FritLaunchRun.
class CallerAllocations {
 public:
  struct Callbacks {
    void* (*allocate)(void* user_data, size_t bytes, void** address) = nullptr;
    void (*release)(void* allocation) = nullptr;
    void* user_data = nullptr;
  };

  CallerAllocations(GpuDevice& device, const Callbacks& callbacks);

  // The tensor itself if it is the whole of one of these allocations, and otherwise such a copy.
  absl::StatusOr<Tensor> ForCaller(const Tensor& tensor) const;

  absl::StatusOr<RefPtr<Buffer>> operator()(int64_t bytes) const;

 private:
  GpuDevice& device_;
  const Callbacks callbacks_;
  mutable std::vector<const Buffer*> made_;  // Some are gone.
  const GpuDevice::ScopedAllocator scope_;
};

}  // namespace frit
