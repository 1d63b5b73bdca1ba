#include "runtime/device/cpu_device.h"

#include <cstring>

namespace frit {
namespace {

class ImmediateStream final : public Stream {
 public:
  absl::Status Copy(const RefPtr<Buffer>& from, const RefPtr<Buffer>& to, int64_t bytes) override {
    FRIT_CHECK(from->device() == nullptr && to->device() == nullptr);
    if (bytes > 0) std::memcpy(to->data(), from->data(), bytes);
    return absl::OkStatus();
  }
  absl::Status Synchronize() override { return absl::OkStatus(); }
};

}  // namespace

Stream& CpuDevice::stream() {
  static ImmediateStream stream;
  return stream;
}

}  // namespace frit
