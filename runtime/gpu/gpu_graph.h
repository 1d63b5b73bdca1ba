#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/gpu/gpu_stream.h"

namespace frit {

// A sequence of device work that GpuStream::Replay launches in one call. Not thread-safe. The
// kernels and memory that it names must be alive whenever it is replayed.
class GpuGraph {
 public:
  explicit GpuGraph(GpuDevice& device) : device_(device) {}
  ~GpuGraph();
  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  // Replaces the contents with what `record` queues, which does not run. If only addresses,
  // parameters and sizes have changed, the graph is updated in place, which is much quicker.
  // Replays that are already queued are unaffected. After a failure, the graph holds nothing.
  absl::Status Capture(absl::FunctionRef<absl::Status(GpuQueue&)> record);

  cuda::GraphExec handle() const { return executable_; }
  int64_t kernel_count() const { return kernel_count_; }

 private:
  absl::Status Adopt(cuda::Graph graph);
  void Clear();

  GpuDevice& device_;
  // Capturing on the main stream would catch the work of other threads.
  cuda::Stream capture_stream_ = nullptr;
  cuda::GraphExec executable_ = nullptr;
  int64_t kernel_count_ = 0;
};

}  // namespace frit
