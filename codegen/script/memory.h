#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "runtime/device/device.h"

namespace frit {

// The device memory of one run of a script. What one turn of a loop gives back, the next one takes.
class ScriptMemory {
 public:
  explicit ScriptMemory(Device& device)
      : device_(device), is_host_(device.kind() == DeviceKind::kCpu) {}

  absl::StatusOr<RefPtr<Buffer>> Take(int64_t bytes);
  // Keeps the buffer, unless somebody else still holds it.
  void GiveBack(RefPtr<Buffer> buffer);

  // In order with the device's other work. Offsets are in bytes.
  absl::Status Copy(const Buffer& from, int64_t from_offset, Buffer& to, int64_t to_offset,
                    int64_t bytes);
  absl::Status Zero(Buffer& buffer, int64_t offset, int64_t bytes);
  absl::StatusOr<RefPtr<Buffer>> FromHost(int32_t value);
  // The first bytes of a buffer, once the device has written them. Valid until the next call.
  absl::StatusOr<const void*> ToHost(const RefPtr<Buffer>& buffer, int64_t bytes);

 private:
  Device& device_;
  const bool is_host_;
  absl::flat_hash_map<int64_t, std::vector<RefPtr<Buffer>>> spare_;  // By size.
  RefPtr<Buffer> download_;
};

}  // namespace frit
