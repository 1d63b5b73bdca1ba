#include "runtime/gpu/gpu_stream.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <type_traits>

#include "runtime/base/status.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/gpu_graph.h"
#include "runtime/gpu/gpu_kernel.h"
#include "runtime/gpu/host_transfers.h"

namespace frit {
namespace {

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

absl::Status GpuQueue::Launch(const GpuKernel& kernel, const LaunchShape& shape,
                              std::span<const std::byte> parameters) {
  const auto& [blocks, threads, shared_bytes] = shape;
  if (std::ranges::min(blocks) == 0) return absl::OkStatus();
  size_t size = parameters.size();
  void* extra[] = {cuda::AsPointer(cuda::kLaunchParameterBuffer),
                   const_cast<std::byte*>(parameters.data()),
                   cuda::AsPointer(cuda::kLaunchParameterSize), &size, nullptr};
  std::atomic_ref(launch_counter_).fetch_add(1, std::memory_order_relaxed);
  return FRIT_CUDA_CALL(connection_, cuLaunchKernel, kernel.handle(), blocks[0], blocks[1],
                        blocks[2], threads[0], threads[1], threads[2], shared_bytes, handle_,
                        nullptr, size == 0 ? nullptr : extra);
}

absl::Status GpuQueue::Fill(void* to, uint8_t value, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return FRIT_CUDA_CALL(connection_, cuMemsetD8Async, cuda::AddressOf(to), value, bytes, handle_);
}

absl::Status GpuQueue::CopyOnDevice(const void* from, void* to, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return FRIT_CUDA_CALL(connection_, cuMemcpyDtoDAsync, cuda::AddressOf(to), cuda::AddressOf(from),
                        bytes, handle_);
}

GpuStream::GpuStream(GpuDevice& device, cuda::Stream handle)
    : GpuQueue(device.connection_, handle, device.counters_.kernel_launches), device_(device) {}

GpuStream::~GpuStream() {
  const cuda::ScopedContext driver(connection_);
  driver->cuStreamSynchronize(handle_);
  device_.transfers_->FinishCompleted().IgnoreError();
  driver->cuStreamDestroy(handle_);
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
    FRIT_RETURN_IF_ERROR(device_.transfers_->Upload(handle_, from, to->data(), bytes));
    return KeepAlive(to);
  }
  if (to->device() == nullptr) {
    device_.Count(&GpuCounters::downloads);
    device_.Count(&GpuCounters::downloaded_bytes, bytes);
    FRIT_RETURN_IF_ERROR(device_.transfers_->Download(handle_, from->data(), to, bytes));
    return KeepAlive(from);
  }
  FRIT_RETURN_IF_ERROR(CopyOnDevice(from->data(), to->data(), bytes));
  FRIT_RETURN_IF_ERROR(KeepAlive(from));
  return KeepAlive(to);
}

absl::Status GpuStream::Synchronize() {
  device_.Count(&GpuCounters::synchronizations);
  absl::Status status = FRIT_CUDA_CALL(connection_, cuStreamSynchronize, handle_);
  status.Update(device_.transfers_->FinishCompleted());
  return status;
}

absl::Status GpuStream::Replay(const GpuGraph& graph) {
  if (graph.handle() == nullptr) return FailedPrecondition("the CUDA graph holds no recording");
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
