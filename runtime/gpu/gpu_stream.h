#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/device/device.h"
#include "runtime/gpu/driver.h"

namespace frit {

class GpuDevice;
class GpuGraph;
class GpuKernel;

struct LaunchShape {
  std::array<uint32_t, 3> blocks = {1, 1, 1};
  std::array<uint32_t, 3> threads = {1, 1, 1};  // Per block.
  uint32_t dynamic_shared_bytes = 0;
};

// Takes the work that stays on the device: a stream, or a graph that is being recorded. Addresses
// are the device's. Empty work does nothing.
class GpuQueue {
 public:
  // `parameters` are the kernel's, laid out as the members of a struct, and are copied at once.
  absl::Status Launch(const GpuKernel& kernel, const LaunchShape& shape,
                      std::span<const std::byte> parameters);
  absl::Status Fill(void* to, uint8_t value, int64_t bytes);
  absl::Status CopyOnDevice(const void* from, void* to, int64_t bytes);

  cuda::Stream handle() const { return handle_; }

 protected:
  friend class GpuGraph;

  GpuQueue(const cuda::Connection& connection, cuda::Stream handle, int64_t& launch_counter)
      : connection_(connection), handle_(handle), launch_counter_(launch_counter) {}

  const cuda::Connection& connection_;
  cuda::Stream handle_;
  int64_t& launch_counter_;
};

// Thread-safe. A fault in a kernel is reported by a later call, and by every call after that.
class GpuStream final : public Stream, public GpuQueue {
 public:
  ~GpuStream() override;

  // Ordinary host memory has been read on return. It has been written once Synchronize returns.
  absl::Status Copy(const RefPtr<Buffer>& from, const RefPtr<Buffer>& to, int64_t bytes) override;
  absl::Status Synchronize() override;

  absl::Status Replay(const GpuGraph& graph);
  // Holds a reference until the work queued so far is done. Memory that the device allocated
  // needs none on its main stream, and gets none.
  absl::Status KeepAlive(const RefPtr<Buffer>& buffer);
  // Makes another library's stream wait for the work queued so far, as DLPack's producers must.
  absl::Status HandOverTo(cuda::Stream consumer);
  // The reverse: holds back later work here until `producer` has done what it has queued.
  absl::Status TakeOverFrom(cuda::Stream producer);
  // The time that the device takes over what `enqueue` queues here. Waits for it.
  absl::StatusOr<double> MeasureSeconds(absl::FunctionRef<absl::Status()> enqueue);

 private:
  friend class GpuDevice;

  GpuStream(GpuDevice& device, cuda::Stream handle);

  absl::Status Order(cuda::Stream first, cuda::Stream second);

  GpuDevice& device_;
};

// Memory whose release is queued on its device's main stream.
class OrderedBuffer : public Buffer {
 protected:
  using Buffer::Buffer;
};

}  // namespace frit
