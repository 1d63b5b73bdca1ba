#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/device/device.h"
#include "runtime/gpu/gpu_stream.h"

namespace frit {

class HostTransfers;
class MatrixLibrary;

struct GpuProperties {
  std::string model;           // "NVIDIA H100".
  int compute_capability = 0;  // 90 for 9.0.
  int driver_version = 0;      // 12040 for CUDA 12.4.
  int multiprocessors = 0;
  int64_t l2_bytes = 0;
  int64_t max_shared_bytes = 0;  // Per block.
};

// Totals since the device was opened. Work in a graph counts each time the graph is replayed.
struct GpuCounters {
  int64_t uploads = 0;
  int64_t uploaded_bytes = 0;
  int64_t downloads = 0;
  int64_t downloaded_bytes = 0;
  int64_t kernel_launches = 0;
  int64_t graph_replays = 0;
  int64_t library_calls = 0;
  int64_t synchronizations = 0;
};

// An NVIDIA GPU, as one stream sees it. Its buffers' data() are device addresses.
class GpuDevice final : public Device {
 public:
  // A device whose stream no other holder has. Those of one ordinal share their memory pool and may
  // run each other's kernels. Once it is dropped it waits for the next holder, and is never closed,
  // so tensors may outlive any session.
  static absl::StatusOr<std::shared_ptr<GpuDevice>> Lease(int ordinal);
  // The same for another library's stream, which must never be destroyed. Its holders share it. The
  // legacy stream is that of the thread's current context, or if there is none of `ordinal`.
  static absl::StatusOr<GpuDevice*> OnStream(cuda::Stream stream, int ordinal);
  // A device with a stream and memory pool of its own, which must outlive all that is made from it.
  // See cuda::Driver::Load for `library`.
  static absl::StatusOr<std::unique_ptr<GpuDevice>> Open(int ordinal,
                                                         const std::string& library = "");
  ~GpuDevice() override;

  DeviceKind kind() const override { return DeviceKind::kGpu; }
  std::string name() const override;
  // Aligned to 256 bytes. The memory is freed in the order of stream(), so a buffer may be dropped
  // as soon as its last work is queued there. ResourceExhausted leaves the device usable.
  absl::StatusOr<RefPtr<Buffer>> Allocate(int64_t bytes) override;
  GpuStream& stream() override { return *stream_; }

  // It must wait for an event of stream() before it uses memory from Allocate.
  absl::StatusOr<std::unique_ptr<GpuStream>> CreateStream() { return MakeStream(nullptr); }

  // Those of all the devices that may have run its kernels.
  void WaitForAllStreams();

  // Null unless cuBLASLt is installed. The first call loads it.
  MatrixLibrary* matrix_library();

  int ordinal() const;
  const GpuProperties& properties() const;
  GpuCounters counters() const;
  const cuda::Connection& connection() const;

  // While it lives, this thread's calls of Allocate go to another library, whose memory is reused
  // in the order of the device's stream too.
  class ScopedAllocator {
   public:
    using Function = absl::FunctionRef<absl::StatusOr<RefPtr<Buffer>>(int64_t bytes)>;

    ScopedAllocator(const GpuDevice& device, Function allocate);
    ~ScopedAllocator();
    ScopedAllocator(const ScopedAllocator&) = delete;
    ScopedAllocator& operator=(const ScopedAllocator&) = delete;

   private:
    friend class GpuDevice;

    const GpuDevice& device_;
    const Function allocate_;
    const ScopedAllocator* const outer_;
  };

 private:
  friend class GpuStream;
  friend class MatrixLibrary;
  class Card;
  class DeviceBuffer;

  static absl::StatusOr<std::shared_ptr<Card>> ProcessCard(int ordinal);
  static absl::StatusOr<std::unique_ptr<GpuDevice>> Create(std::shared_ptr<Card> card,
                                                           cuda::Stream foreign);

  explicit GpuDevice(std::shared_ptr<Card> card);
  absl::StatusOr<std::unique_ptr<GpuStream>> MakeStream(cuda::Stream foreign);
  cuda::MemoryPool pool() const;
  void Count(int64_t GpuCounters::* counter, int64_t amount = 1);

  const std::shared_ptr<Card> card_;
  mutable GpuCounters counters_;  // Accessed atomically.
  std::unique_ptr<HostTransfers> transfers_;
  std::unique_ptr<GpuStream> stream_;
};

}  // namespace frit
