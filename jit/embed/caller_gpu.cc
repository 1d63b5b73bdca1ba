#include "jit/embed/caller_gpu.h"

#include <algorithm>

#include "runtime/base/status.h"
#include "runtime/gpu/exchange.h"

namespace frit {
namespace {

// The caller reuses its memory in the order of the stream, as Frit's pool does.
class CallersMemory final : public OrderedBuffer {
 public:
  // `device` is null for the host's, and `release` for what is only borrowed.
  CallersMemory(const void* address, int64_t bytes, Device* device, void* allocation = nullptr,
                void (*release)(void*) = nullptr)
      : OrderedBuffer(const_cast<void*>(address), bytes, device),
        allocation_(allocation),
        release_(release) {}
  ~CallersMemory() override {
    if (release_ != nullptr) release_(allocation_);
  }

 private:
  void* allocation_;
  void (*release_)(void*);
};

}  // namespace

absl::StatusOr<CallerGpu> CallerGpu::Open(void* stream, int ordinal) {
  FRIT_ASSIGN_OR_RETURN(GpuDevice* const device,
                        GpuDevice::OnStream(static_cast<cuda::Stream>(stream), ordinal));
  return CallerGpu(*device);
}

absl::Status CallerGpu::InTurn(absl::FunctionRef<absl::Status()> work) const {
  if (reinterpret_cast<uintptr_t>(device_->stream().handle()) != kLegacyStream) return work();
  const cuda::Connection& connection = device_->connection();
  FRIT_RETURN_IF_ERROR(connection.driver.Check(cuda::ScopedContext(connection)->cuCtxSynchronize(),
                                               "cuCtxSynchronize"));
  absl::Status status = work();
  status.Update(device_->stream().Synchronize());
  return status;
}

absl::Status CallerGpu::Copy(void* to, const void* from, int64_t bytes, Direction direction) const {
  const auto over = [&](const void* address, Direction if_host) {
    return MakeRef<CallersMemory>(address, bytes, direction == if_host ? nullptr : device_);
  };
  return InTurn([&] {
    GpuStream& stream = device_->stream();
    FRIT_RETURN_IF_ERROR(
        stream.Copy(over(from, Direction::kToDevice), over(to, Direction::kToHost), bytes));
    return direction == Direction::kToHost ? stream.Synchronize() : absl::OkStatus();
  });
}

CallerAllocations::CallerAllocations(GpuDevice& device, const Callbacks& callbacks)
    : device_(device), callbacks_(callbacks), scope_(device, *this) {}

absl::StatusOr<RefPtr<Buffer>> CallerAllocations::operator()(int64_t bytes) const {
  void* address = nullptr;
  void* const allocation = callbacks_.allocate(callbacks_.user_data, bytes, &address);
  if (allocation == nullptr)
    return ResourceExhausted(device_.name(), " has no room for ", bytes, " bytes");
  RefPtr<Buffer> buffer =
      MakeRef<CallersMemory>(address, bytes, &device_, allocation, callbacks_.release);
  made_.push_back(buffer.get());
  return buffer;
}

absl::StatusOr<Tensor> CallerAllocations::ForCaller(const Tensor& tensor) const {
  const Buffer* buffer = tensor.buffer().get();
  const bool is_whole = dynamic_cast<const CallersMemory*>(buffer) != nullptr &&
                        std::ranges::count(made_, buffer) > 0 &&
                        buffer->size() == tensor.byte_size();
  return is_whole ? tensor : CloneOnItsDevice(tensor);
}

}  // namespace frit
