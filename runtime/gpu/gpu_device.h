#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/device/device.h"
#include "runtime/gpu/gpu_stream.h"

namespace frit {

class HostTransfers;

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
  int64_t synchronizations = 0;
};

// An NVIDIA GPU. Its buffers' data() are device addresses.
class GpuDevice final : public Device {
 public:
  // The process's device for an ordinal. It is never closed, so tensors may outlive any session.
  static absl::StatusOr<GpuDevice*> Shared(int ordinal);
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
  absl::StatusOr<std::unique_ptr<GpuStream>> CreateStream();

  int ordinal() const { return ordinal_; }
  const GpuProperties& properties() const { return properties_; }
  GpuCounters counters() const;
  const cuda::Connection& connection() const { return connection_; }

 private:
  friend class GpuStream;
  class DeviceBuffer;

  GpuDevice(int ordinal, const cuda::Driver& driver);
  absl::Status Initialize();
  absl::Status ReadProperties();
  void Count(int64_t GpuCounters::* counter, int64_t amount = 1);

  int ordinal_;
  int handle_ = 0;
  cuda::Connection connection_;
  GpuProperties properties_;
  mutable GpuCounters counters_;  // Accessed atomically.
  cuda::MemoryPool pool_ = nullptr;
  std::unique_ptr<HostTransfers> transfers_;
  std::unique_ptr<GpuStream> stream_;
};

}  // namespace frit
