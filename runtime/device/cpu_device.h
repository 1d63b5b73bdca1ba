#pragma once

#include "runtime/device/device.h"
#include "runtime/device/thread_pool.h"

namespace frit {

// The host. Its stream does all work at once, and its buffers have a null device.
class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads = 0) : pool_(threads) {}

  DeviceKind kind() const override { return DeviceKind::kCpu; }
  std::string name() const override { return "CPU:0"; }
  absl::StatusOr<RefPtr<Buffer>> Allocate(int64_t bytes) override {
    return AllocateHostBuffer(bytes);
  }
  absl::StatusOr<RefPtr<Buffer>> AllocateScratch(int64_t bytes) override {
    return AllocateHostBuffer(bytes, Lifetime::kOneLaunch);
  }
  Stream& stream() override;

  ThreadPool& pool() { return pool_; }

 private:
  ThreadPool pool_;
};

}  // namespace frit
