#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/device/device.h"
#include "runtime/gpu/kernel_launch.h"

namespace frit {

class GpuDevice;
class GpuGraph;
class GpuKernel;

// Thread-safe. A fault in a kernel is reported by a later call, and by every call after that.
class GpuStream final : public Stream {
 public:
  ~GpuStream() override;

  cuda::Stream handle() const { return handle_; }

  // Addresses are the device's, and empty work does nothing. `parameters` are the kernel's, laid
  // out as the members of a struct, and are copied at once.
  absl::Status Launch(const GpuKernel& kernel, const LaunchShape& shape,
                      std::span<const std::byte> parameters);
  absl::Status Fill(void* to, uint8_t value, int64_t bytes);
  absl::Status CopyOnDevice(const void* from, void* to, int64_t bytes);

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

  // A null `foreign` is for a stream of its own.
  GpuStream(GpuDevice& device, cuda::Stream foreign);
  absl::Status Initialize();

  absl::Status Order(cuda::Stream first, cuda::Stream second);
  cuda::Address AllocateRelay(int64_t bytes, cuda::Stream stream);
  absl::Status Upload(const RefPtr<Buffer>& from, void* to, int64_t bytes);
  absl::Status Download(const void* from, const RefPtr<Buffer>& to, int64_t bytes);

  GpuDevice& device_;
  const cuda::Connection& connection_;
  const bool is_foreign_;
  cuda::Stream handle_;
  // Large copies cross the bus on these, beside the kernels. Each goes through a relay: memory of
  // its own, which this stream copies to or from in its turn, at many times the bus's speed.
  cuda::Stream uploads_ = nullptr;
  cuda::Stream downloads_ = nullptr;
};

// Memory whose release is queued on its device's main stream.
class OrderedBuffer : public Buffer {
 protected:
  using Buffer::Buffer;
};

}  // namespace frit
