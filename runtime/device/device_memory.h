#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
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

  [[gnu::always_inline]] Status Take(int64_t bytes, RefPtr<Buffer>& buffer) {
    Spares* spares = spare_.empty() ? nullptr : &SparesOf(bytes);
    if (spares == nullptr || spares->empty()) return Allocate(bytes, buffer);
    buffer = std::move(spares->back());
    spares->pop_back();
    return {};
  }
  // Keeps the buffer, unless somebody else still holds it.
  [[gnu::always_inline]] void GiveBack(RefPtr<Buffer> buffer) {
    if (!buffer || !buffer->IsUnique() || buffer->IsBorrowed()) return;
    SparesOf(buffer->size()).push_back(std::move(buffer));
  }

  // In order with the device's other work. Offsets are in bytes.
  Status Copy(const Buffer& from, int64_t from_offset, Buffer& to, int64_t to_offset,
              int64_t bytes);
  Status Zero(Buffer& buffer, int64_t offset, int64_t bytes);
  Status FromHost(int32_t value, RefPtr<Buffer>& buffer);
  // The first bytes of a buffer, once the device has written them. Valid until the next call.
  Status ToHost(const RefPtr<Buffer>& buffer, int64_t bytes, const void*& data);

 private:
  using Spares = std::vector<RefPtr<Buffer>>;

  Status Allocate(int64_t bytes, RefPtr<Buffer>& buffer);

  // A turn of a small loop asks dozens of times, and a hash table's search would be a tenth of it.
  [[gnu::always_inline]] Spares& SparesOf(int64_t bytes) {
    if (recent_.empty()) return FindSpares(bytes);
    const auto& [size, spares] = recent_[static_cast<uint64_t>(bytes) % kRecentSizes];
    return size == bytes ? *spares : FindSpares(bytes);
  }
  Spares& FindSpares(int64_t bytes);

  static constexpr size_t kRecentSizes = 61;

  Device* const device_;
  const bool is_host_;
  absl::node_hash_map<int64_t, Spares> spare_;  // By size.
  std::vector<std::pair<int64_t, Spares*>> recent_;
  RefPtr<Buffer> download_;
};

}  // namespace frit
