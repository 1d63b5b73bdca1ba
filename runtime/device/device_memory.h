#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "runtime/device/device.h"

namespace frit {

// The device memory of one run of a script. What one turn of a loop gives back, the next one takes.
class DeviceMemory {
 public:
  using Buffer = frit::Buffer;
  using Status = absl::Status;

  // A null `device` is the host.
  explicit DeviceMemory(Device* device)
      : device_(device), is_host_(device == nullptr || device->kind() == DeviceKind::kCpu) {}

  static Status Invalid(const char* message) { return absl::InvalidArgumentError(message); }
  static Status TooLarge(const char* message) { return absl::ResourceExhaustedError(message); }

  Status Take(int64_t bytes, RefPtr<Buffer>& buffer);
  // Keeps the buffer, unless somebody else still holds it.
  void GiveBack(RefPtr<Buffer> buffer);

  // In order with the device's other work. Offsets are in bytes.
  Status Copy(const Buffer& from, int64_t from_offset, Buffer& to, int64_t to_offset,
              int64_t bytes);
  Status Zero(Buffer& buffer, int64_t offset, int64_t bytes);
  Status FromHost(int32_t value, RefPtr<Buffer>& buffer);
  // The first bytes of a buffer, once the device has written them. Valid until the next call.
  Status ToHost(const RefPtr<Buffer>& buffer, int64_t bytes, const void*& data);

 private:
  Device* const device_;
  const bool is_host_;
  absl::flat_hash_map<int64_t, std::vector<RefPtr<Buffer>>> spare_;  // By size.
  RefPtr<Buffer> download_;
};

}  // namespace frit
