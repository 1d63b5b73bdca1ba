#include "runtime/gpu/gpu_graph.h"

#include <utility>

#include "runtime/gpu/gpu_device.h"

namespace frit {

GpuGraph::~GpuGraph() {
  Clear();
  if (capture_stream_ != nullptr) {
    cuda::ScopedContext(device_.connection())->cuStreamDestroy(capture_stream_);
  }
}

absl::Status GpuGraph::Capture(absl::FunctionRef<absl::Status(GpuQueue&)> record) {
  const cuda::Connection& connection = device_.connection();
  absl::Status status;
  if (capture_stream_ == nullptr) {
    status = FRIT_CUDA_CALL(connection, cuStreamCreate, &capture_stream_, cuda::kStreamNonBlocking);
  }
  // The stricter modes forbid allocation while capturing, even on other threads.
  if (status.ok()) {
    status = FRIT_CUDA_CALL(connection, cuStreamBeginCapture, capture_stream_,
                            cuda::kCaptureModeRelaxed);
  }
  cuda::Graph graph = nullptr;
  if (status.ok()) {
    kernel_count_ = 0;
    GpuQueue queue(connection, capture_stream_, kernel_count_);
    status = record(queue);
    status.Update(FRIT_CUDA_CALL(connection, cuStreamEndCapture, capture_stream_, &graph));
  }
  if (status.ok()) status = Adopt(graph);
  if (graph != nullptr) cuda::ScopedContext(connection)->cuGraphDestroy(graph);
  if (!status.ok()) Clear();
  return status;
}

absl::Status GpuGraph::Adopt(cuda::Graph graph) {
  const cuda::Connection& connection = device_.connection();
  cuda::GraphUpdateInfo info;
  if (executable_ != nullptr &&
      FRIT_CUDA_CALL(connection, cuGraphExecUpdate, executable_, graph, &info).ok()) {
    return absl::OkStatus();
  }
  Clear();
  return FRIT_CUDA_CALL(connection, cuGraphInstantiateWithFlags, &executable_, graph, 0);
}

void GpuGraph::Clear() {
  if (executable_ == nullptr) return;
  // The driver lets launches in flight finish first.
  cuda::ScopedContext(device_.connection())
      ->cuGraphExecDestroy(std::exchange(executable_, nullptr));
}

}  // namespace frit
