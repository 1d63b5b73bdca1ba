#include "runtime/gpu/exchange.h"

#include <atomic>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/device/device.h"

namespace frit {
namespace {

class ForeignBuffer final : public OrderedBuffer {
 public:
  // `owner` is null unless the memory is Frit's.
  ForeignBuffer(GpuDevice& gpu, const void* address, int64_t bytes, RefPtr<Buffer> owner = {})
      : OrderedBuffer(const_cast<void*>(address), bytes, &gpu), owner_(std::move(owner)) {}
  ~ForeignBuffer() override {
    if (legacy_ != nullptr) gpu().stream().TakeOverFrom(legacy_).IgnoreError();
  }

  bool IsBorrowed() const override { return true; }
  bool IsOwned() const { return static_cast<bool>(owner_); }

  absl::Status AddConsumer(cuda::Stream consumer) {
    if (reinterpret_cast<uintptr_t>(consumer) == kLegacyStream) legacy_ = consumer;
    return consumer == nullptr ? absl::OkStatus() : gpu().stream().HandOverTo(consumer);
  }

 private:
  GpuDevice& gpu() const { return static_cast<GpuDevice&>(*device()); }

  RefPtr<Buffer> owner_;
  std::atomic<cuda::Stream> legacy_ = nullptr;
};

// Another device's memory. That device is not to reuse it before this one has read it.
class VisitingBuffer final : public OrderedBuffer {
 public:
  VisitingBuffer(GpuDevice& gpu, RefPtr<Buffer> owner)
      : OrderedBuffer(owner->data(), owner->size(), &gpu), owner_(std::move(owner)) {}
  ~VisitingBuffer() override {
    StreamOf(*this).HandOverTo(StreamOf(*owner_).handle()).IgnoreError();
  }

  bool IsBorrowed() const override { return true; }

  static GpuStream& StreamOf(const Buffer& buffer) {
    return static_cast<GpuDevice*>(buffer.device())->stream();
  }

 private:
  RefPtr<Buffer> owner_;
};

}  // namespace

absl::StatusOr<Tensor> ShareAcrossStreams(const Tensor& tensor, GpuDevice& gpu) {
  FRIT_RETURN_IF_ERROR(
      VisitingBuffer::StreamOf(*tensor.buffer()).HandOverTo(gpu.stream().handle()));
  return Tensor(tensor.dtype(), tensor.shape(), MakeRef<VisitingBuffer>(gpu, tensor.buffer()));
}

absl::StatusOr<Tensor> BorrowDeviceMemory(GpuDevice& gpu, DType dtype, Shape shape,
                                          const void* address) {
  const int64_t bytes = NumElements(shape) * ByteWidth(dtype);
  Tensor borrowed(dtype, std::move(shape), MakeRef<ForeignBuffer>(gpu, address, bytes));
  if (IsAlignedForVectors(address)) return borrowed;
  FRIT_ASSIGN_OR_RETURN(Tensor aligned, CloneOnItsDevice(borrowed));
  FRIT_RETURN_IF_ERROR(gpu.stream().Synchronize());
  return aligned;
}

absl::Status HandOver(Tensor& tensor, cuda::Stream consumer) {
  auto* gpu = dynamic_cast<GpuDevice*>(tensor.device());
  if (gpu == nullptr)
    return InvalidArgument("the tensor ", tensor.TypeToString(), " is not on a GPU");
  auto* foreign = dynamic_cast<ForeignBuffer*>(tensor.buffer().get());
  if (foreign == nullptr || !foreign->IsOwned()) {
    if (!tensor.IsExclusive()) {
      FRIT_ASSIGN_OR_RETURN(tensor, CloneOnItsDevice(tensor));
    }
    const auto lent =
        MakeRef<ForeignBuffer>(*gpu, tensor.data(), tensor.byte_size(), tensor.buffer());
    foreign = lent.get();
    tensor = Tensor(tensor.dtype(), tensor.shape(), lent);
  }
  return foreign->AddConsumer(consumer);
}

}  // namespace frit
