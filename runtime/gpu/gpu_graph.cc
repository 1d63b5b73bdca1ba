#include "runtime/gpu/gpu_graph.h"

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

cuda::KernelNodeParameters Describe(const GpuGraph::Node& node, PackedParameters& packed) {
  cuda::KernelNodeParameters described{.function = node.function,
                                       .shared_bytes = node.shape.dynamic_shared_bytes,
                                       .extra = packed.list()};
  std::ranges::copy(node.shape.blocks, described.blocks);
  std::ranges::copy(node.shape.threads, described.threads);
  return described;
}

}  // namespace

absl::Status GpuGraph::Set(std::vector<Node> nodes) {
  const auto role = [](const Node& node) { return std::pair(node.function, node.wave); };
  const bool is_alike = executable_ != nullptr && std::ranges::equal(nodes, nodes_, {}, role, role);
  absl::Status status = is_alike ? Update(nodes) : Build(nodes);
  nodes_ = std::move(nodes);
  if (!status.ok()) Clear();
  return status;
}

absl::Status GpuGraph::Build(const std::vector<Node>& nodes) {
  Clear();
  FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuGraphCreate, &graph_, 0));
  handles_.resize(nodes.size());
  size_t last_wave = 0;
  size_t this_wave = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].wave != nodes[this_wave].wave) last_wave = std::exchange(this_wave, i);
    PackedParameters packed(nodes[i].parameters);
    const cuda::KernelNodeParameters described = Describe(nodes[i], packed);
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuGraphAddKernelNode, &handles_[i], graph_,
                                        this_wave == 0 ? nullptr : &handles_[last_wave],
                                        this_wave - last_wave, &described));
  }
  return FRIT_CUDA_CALL(connection_, cuGraphInstantiateWithFlags, &executable_, graph_, 0);
}

absl::Status GpuGraph::Update(const std::vector<Node>& nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] == nodes_[i]) continue;
    PackedParameters packed(nodes[i].parameters);
    const cuda::KernelNodeParameters described = Describe(nodes[i], packed);
    FRIT_RETURN_IF_ERROR(FRIT_CUDA_CALL(connection_, cuGraphExecKernelNodeSetParams, executable_,
                                        handles_[i], &described));
  }
  return absl::OkStatus();
}

void GpuGraph::Clear() {
  if (graph_ == nullptr) return;
  const cuda::ScopedContext driver(connection_);
  // The driver lets launches in flight finish first.
  if (executable_ != nullptr) driver->cuGraphExecDestroy(std::exchange(executable_, nullptr));
  driver->cuGraphDestroy(std::exchange(graph_, nullptr));
}

}  // namespace frit
