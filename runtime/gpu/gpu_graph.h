#pragma once

#include <cstdint>
#include <vector>

#include "runtime/gpu/kernel_launch.h"

namespace frit {

// Kernels that GpuStream::Replay launches in one call. Not thread-safe. The kernels and memory that
// it names must be alive whenever it is replayed.
//
// It is built node by node. Capturing a stream would fail whenever another thread of the process
// synchronised the context.
class GpuGraph {
 public:
  struct Node {
    cuda::Function function = nullptr;
    // It waits for the nodes of earlier waves, and may run beside those of its own.
    int wave = 0;
    LaunchShape shape;
    std::vector<std::byte> parameters;

    bool operator==(const Node&) const = default;
  };

  explicit GpuGraph(const cuda::Connection& connection) : connection_(connection) {}
  ~GpuGraph() { Clear(); }
  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  // The waves ascend. If only shapes and parameters differ from before, those nodes are updated in
  // place, which is much quicker. Replays that are already queued are unaffected. After a failure,
  // the graph holds nothing.
  absl::Status Set(std::vector<Node> nodes);

  cuda::GraphExec handle() const { return executable_; }
  int64_t kernel_count() const { return std::ssize(nodes_); }

 private:
  absl::Status Build(const std::vector<Node>& nodes);
  absl::Status Update(const std::vector<Node>& nodes);
  void Clear();

  const cuda::Connection& connection_;
  std::vector<Node> nodes_;
  cuda::Graph graph_ = nullptr;  // Its nodes name those of the executable.
  std::vector<cuda::GraphNode> handles_;
  cuda::GraphExec executable_ = nullptr;
};

}  // namespace frit
