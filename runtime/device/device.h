#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

enum class DeviceKind : uint8_t { kCpu, kGpu };

// Work that runs in order, possibly after the call that queued it has returned.
class Stream {
 public:
  virtual ~Stream() = default;
  // Either buffer may be the host's. The stream keeps both alive until it has copied.
  virtual absl::Status Copy(const RefPtr<Buffer>& from, const RefPtr<Buffer>& to,
                            int64_t bytes) = 0;
  virtual absl::Status Synchronize() = 0;
};

// Where tensors live and kernels run. Thread-safe.
class Device {
 public:
  virtual ~Device() = default;
  virtual DeviceKind kind() const = 0;
  virtual std::string name() const = 0;  // "CPU:0".
  // Uninitialised memory, usable by work queued on stream() from now on.
  virtual absl::StatusOr<RefPtr<Buffer>> Allocate(int64_t bytes) = 0;
  // The same, for memory that goes when the launch ends.
  virtual absl::StatusOr<RefPtr<Buffer>> AllocateScratch(int64_t bytes) { return Allocate(bytes); }

  // The stream that kernels run on.
  virtual Stream& stream() = 0;
};

// `tensor` in the memory of `device`: itself if it is there already, and otherwise a copy. A copy
// to the host is complete on return.
absl::StatusOr<Tensor> TransferTo(Device& device, const Tensor& tensor);
absl::StatusOr<Tensor> TransferToHost(const Tensor& tensor);
// Tensor::Clone, for a tensor in any memory. The copy is in the same.
absl::StatusOr<Tensor> CloneOnItsDevice(const Tensor& tensor);

}  // namespace frit
