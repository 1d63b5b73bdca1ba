#include "runtime/gpu/gpu_stream.h"

#include <algorithm>
#include <memory>
#include <type_traits>

#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/gpu_graph.h"
#include "runtime/gpu/gpu_kernel.h"
#include "runtime/gpu/host_transfers.h"

namespace frit {
namespace {

// A smaller copy takes less time than the calls that would move it aside.
constexpr int64_t kLeastRelayedBytes = 256 << 10;

// A point in a stream's work.
using Event = std::shared_ptr<std::remove_pointer_t<cuda::Event>>;

absl::StatusOr<Event> Record(const cuda::Connection& connection, cuda::Stream stream,
                             unsigned flags) {
  cuda::Event handle = nullptr;
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection, cuEventCreate, &handle, flags));
  Event event(handle,
              [&](cuda::Event old) { cuda::ScopedContext(connection)->cuEventDestroy(old); });
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection, cuEventRecord, handle, stream));
  return event;
}

}  // namespace

absl::Status GpuStream::Launch(const GpuKernel& kernel, const LaunchShape& shape,
                               std::span<const std::byte> parameters) {
  const auto& [blocks, threads, shared_bytes] = shape;
  if (std::ranges::min(blocks) == 0) return absl::OkStatus();
  device_.Count(&GpuCounters::kernel_launches);
  return FRIT_CUDA_CALL(connection_, cuLaunchKernel, kernel.handle(), blocks[0], blocks[1],
                        blocks[2], threads[0], threads[1], threads[2], shared_bytes, handle_,
                        nullptr, PackedParameters(parameters).list());
}

absl::Status GpuStream::Fill(void* to, uint8_t value, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return FRIT_CUDA_CALL(connection_, cuMemsetD8Async, cuda::AddressOf(to), value, bytes, handle_);
}

absl::Status GpuStream::CopyOnDevice(const void* from, void* to, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return FRIT_CUDA_CALL(connection_, cuMemcpyDtoDAsync, cuda::AddressOf(to), cuda::AddressOf(from),
                        bytes, handle_);
}

GpuStream::GpuStream(GpuDevice& device, cuda::Stream foreign)
    : device_(device),
      connection_(device.connection()),
      is_foreign_(foreign != nullptr),
      handle_(foreign) {}

absl::Status GpuStream::Initialize() {
  for (cuda::Stream* stream : {&handle_, &uploads_, &downloads_}) {
    if (*stream != nullptr) continue;
    FRIT_RETURN_IF_ERROR(
        FRIT_CUDA_CALL(connection_, cuStreamCreate, stream, cuda::kStreamNonBlocking));
  }
  return absl::OkStatus();
}

GpuStream::~GpuStream() {
  if (downloads_ != nullptr) Synchronize().IgnoreError();
  const cuda::ScopedContext driver(connection_);
  for (cuda::Stream stream : {is_foreign_ ? nullptr : handle_, uploads_, downloads_}) {
    if (stream != nullptr) driver->cuStreamDestroy(stream);
  }
}

// Zero if the copy is to go straight.
cuda::Address GpuStream::AllocateRelay(int64_t bytes, cuda::Stream stream) {
  cuda::Address relay = 0;
  if (bytes < kLeastRelayedBytes) return relay;
  const cuda::Result result = cuda::ScopedContext(connection_)
                                  ->cuMemAllocFromPoolAsync(&relay, bytes, device_.pool(), stream);
  return result == cuda::Result::kSuccess ? relay : 0;
}

absl::Status GpuStream::Upload(const RefPtr<Buffer>& from, void* to, int64_t bytes) {
  const cuda::Address relay = AllocateRelay(bytes, uploads_);
  if (relay == 0) return device_.transfers_->Upload(handle_, from, to, bytes);
  absl::Status status = device_.transfers_->Upload(uploads_, from, cuda::AsPointer(relay), bytes);
  status.Update(Order(uploads_, handle_));
  if (status.ok()) status = CopyOnDevice(cuda::AsPointer(relay), to, bytes);
  status.Update(FRIT_CUDA_CALL(connection_, cuMemFreeAsync, relay, handle_));
  return status;
}

absl::Status GpuStream::Download(const void* from, const RefPtr<Buffer>& to, int64_t bytes) {
  const cuda::Address relay = AllocateRelay(bytes, handle_);
  if (relay == 0) return device_.transfers_->Download(handle_, from, to, bytes);
  absl::Status status = CopyOnDevice(from, cuda::AsPointer(relay), bytes);
  status.Update(Order(handle_, downloads_));
  if (status.ok())
    status = device_.transfers_->Download(downloads_, cuda::AsPointer(relay), to, bytes);
  status.Update(FRIT_CUDA_CALL(connection_, cuMemFreeAsync, relay, downloads_));
  return status;
}

absl::Status GpuStream::Copy(const RefPtr<Buffer>& from, const RefPtr<Buffer>& to, int64_t bytes) {
  if (bytes < 0 || bytes > from->size() || bytes > to->size()) {
    return InvalidArgument("cannot copy ", bytes, " bytes from a buffer of ", from->size(),
                           " to one of ", to->size());
  }
  const auto is_foreign = [&](const Device* owner) {
    return owner != nullptr && owner != &device_;
  };
  if (is_foreign(from->device()) || is_foreign(to->device()) ||
      (from->device() == nullptr && to->device() == nullptr)) {
    return InvalidArgument(device_.name(),
                           " copies only within its memory, and to and from the host");
  }
  if (bytes == 0) return absl::OkStatus();

  if (from->device() == nullptr) {
    device_.Count(&GpuCounters::uploads);
    device_.Count(&GpuCounters::uploaded_bytes, bytes);
    FRIT_RETURN_IF_ERROR(Upload(from, to->data(), bytes));
    return KeepAlive(to);
  }
  if (to->device() == nullptr) {
    device_.Count(&GpuCounters::downloads);
    device_.Count(&GpuCounters::downloaded_bytes, bytes);
    FRIT_RETURN_IF_ERROR(Download(from->data(), to, bytes));
    return KeepAlive(from);
  }
  FRIT_RETURN_IF_ERROR(CopyOnDevice(from->data(), to->data(), bytes));
  FRIT_RETURN_IF_ERROR(KeepAlive(from));
  return KeepAlive(to);
}

absl::Status GpuStream::Synchronize() {
  device_.Count(&GpuCounters::synchronizations);
  absl::Status status = FRIT_CUDA_CALL(connection_, cuStreamSynchronize, handle_);
  status.Update(FRIT_CUDA_CALL(connection_, cuStreamSynchronize, downloads_));
  status.Update(device_.transfers_->FinishCompleted());
  return status;
}

absl::Status GpuStream::Replay(const GpuGraph& graph) {
  if (graph.handle() == nullptr) return FailedPrecondition("the CUDA graph holds no kernels");
  device_.Count(&GpuCounters::graph_replays);
  device_.Count(&GpuCounters::kernel_launches, graph.kernel_count());
  return FRIT_CUDA_CALL(connection_, cuGraphLaunch, graph.handle(), handle_);
}

absl::Status GpuStream::KeepAlive(const RefPtr<Buffer>& buffer) {
  // A reference would also stop the buffer from being updated in place.
  if (this == &device_.stream() && dynamic_cast<const OrderedBuffer*>(buffer.get()) != nullptr) {
    return absl::OkStatus();
  }
  return device_.transfers_->KeepAlive(handle_, buffer);
}

absl::Status GpuStream::HandOverTo(cuda::Stream consumer) { return Order(handle_, consumer); }

absl::Status GpuStream::TakeOverFrom(cuda::Stream producer) { return Order(producer, handle_); }

absl::Status GpuStream::Order(cuda::Stream first, cuda::Stream second) {
  FRIT_ASSIGN_OR_RETURN(const Event event, Record(connection_, first, cuda::kEventDisableTiming));
  return FRIT_CUDA_CALL(connection_, cuStreamWaitEvent, second, event.get(), 0);
}

absl::StatusOr<double> GpuStream::MeasureSeconds(absl::FunctionRef<absl::Status()> enqueue) {
  FRIT_ASSIGN_OR_RETURN(const auto start, Record(connection_, handle_, 0));
  FRIT_RETURN_IF_ERROR(enqueue());
  FRIT_ASSIGN_OR_RETURN(const auto end, Record(connection_, handle_, 0));
  FRIT_RETURN_IF_ERROR(Synchronize());
  float milliseconds = 0;
  FRIT_RETURN_IF_ERROR(
      FRIT_CUDA_CALL(connection_, cuEventElapsedTime, &milliseconds, start.get(), end.get()));
  return milliseconds * 1e-3;
}

}  // namespace frit
