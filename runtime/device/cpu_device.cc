#include "runtime/device/cpu_device.h"

#include <cstring>

namespace frit {
namespace {

class ReachedEvent final : public Event {
 public:
  absl::Status Await() override { return absl::OkStatus(); }
};

class ImmediateStream final : public Stream {
 public:
  absl::Status Copy(const RefPtr<Buffer>& from, const RefPtr<Buffer>& to, int64_t bytes) override {
    FRIT_CHECK(from->device() == nullptr && to->device() == nullptr);
    if (bytes > 0) std::memcpy(to->data(), from->data(), bytes);
    return absl::OkStatus();
  }
  absl::StatusOr<std::unique_ptr<Event>> Record() override {
    return std::make_unique<ReachedEvent>();
  }
  absl::Status WaitFor(Event& event) override { return event.Await(); }
  absl::Status Synchronize() override { return absl::OkStatus(); }
};

}  // namespace

Stream& CpuDevice::stream() {
  static ImmediateStream stream;
  return stream;
}

}  // namespace frit
