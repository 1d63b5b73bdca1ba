#include "runtime/device/device_memory.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

// Part of a device's buffer. It need not keep the whole alive, since a stream frees in order.
class BufferPart final : public Buffer {
 public:
  BufferPart(const Buffer& whole, int64_t offset, int64_t bytes)
      : Buffer(static_cast<std::byte*>(whole.data()) + offset, bytes, whole.device()) {}
};

}  // namespace

absl::Status DeviceMemory::Allocate(int64_t bytes, RefPtr<Buffer>& buffer) {
  FRIT_ASSIGN_OR_RETURN(buffer,
                        device_ == nullptr ? AllocateHostBuffer(bytes) : device_->Allocate(bytes));
  return absl::OkStatus();
}

DeviceMemory::Spares& DeviceMemory::FindSpares(int64_t bytes) {
  recent_.resize(kRecentSizes, {-1, nullptr});
  Spares& spares = spare_[bytes];
  recent_[static_cast<uint64_t>(bytes) % kRecentSizes] = {bytes, &spares};
  return spares;
}

absl::Status DeviceMemory::Copy(const Buffer& from, int64_t from_offset, Buffer& to,
                                int64_t to_offset, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  if (!is_host_) {
    return device_->stream().Copy(MakeRef<BufferPart>(from, from_offset, bytes),
                                  MakeRef<BufferPart>(to, to_offset, bytes), bytes);
  }
  std::memcpy(static_cast<std::byte*>(to.data()) + to_offset,
              static_cast<const std::byte*>(from.data()) + from_offset, bytes);
  return absl::OkStatus();
}

absl::Status DeviceMemory::Zero(Buffer& buffer, int64_t offset, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  if (is_host_) {
    std::memset(static_cast<std::byte*>(buffer.data()) + offset, 0, bytes);
    return absl::OkStatus();
  }
  FRIT_ASSIGN_OR_RETURN(const Tensor zeros, Tensor::Zeros(DType::kUInt8, {bytes}));
  return device_->stream().Copy(zeros.buffer(), MakeRef<BufferPart>(buffer, offset, bytes), bytes);
}

absl::Status DeviceMemory::FromHost(int32_t value, RefPtr<Buffer>& buffer) {
  FRIT_RETURN_IF_ERROR(Take(sizeof(value), buffer));
  if (!is_host_) {
    return device_->stream().Copy(Tensor::Scalar(value).buffer(),
                                  MakeRef<BufferPart>(*buffer, 0, sizeof(value)), sizeof(value));
  }
  std::memcpy(buffer->data(), &value, sizeof(value));
  return absl::OkStatus();
}

absl::Status DeviceMemory::ToHost(const RefPtr<Buffer>& buffer, int64_t bytes, const void*& data) {
  if (!is_host_) {
    FRIT_ASSIGN_OR_RETURN(const Tensor copy, TransferToHost({DType::kUInt8, {bytes}, buffer}));
    download_ = copy.buffer();
  }
  data = (is_host_ ? buffer : download_)->data();
  return absl::OkStatus();
}

}  // namespace frit
