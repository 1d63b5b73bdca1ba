#include "jit/placement/launch_devices.h"

#include <algorithm>

#include "cluster/analysis/placement.h"
#include "cluster/launch_node.h"
#include "jit/launch/launch_kernel.h"
#include "jit/placement/transfers.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// One pinned node, such as an embedding lookup, does not hold back the model around it.
bool IsPinnedToHost(const Graph& body) {
  return std::ranges::all_of(body.nodes(), [](const Node* node) {
    const bool computes = !node->inputs.empty() && node->op != kRetvalOp;
    return !computes || !Placement::Of(*node, {}).host.empty();
  });
}

}  // namespace

absl::StatusOr<LaunchDevices> LaunchDevices::Create(Engine& engine, OpRegistry& registry) {
  FRIT_ASSIGN_OR_RETURN(Compiler* const chosen, engine.compiler());
  FRIT_ASSIGN_OR_RETURN(Compiler* const host, engine.host_compiler());
  if (chosen != host) AddTransferOps(registry, chosen->device());
  AddLaunchOp(
      registry, [&engine, chosen, host](const Node& node, const KernelEnvironment& environment) {
        return MakeLaunchKernel(node, environment, engine, IsOnHost(node) ? *host : *chosen);
      });
  return LaunchDevices(registry, chosen->device(), host->device());
}

absl::Status LaunchDevices::Place(Graph& graph) const {
  if (host_ == chosen_) return absl::OkStatus();
  for (Node* node : graph.nodes()) {
    if (node->op != kLaunchOp) continue;
    FRIT_ASSIGN_OR_RETURN(const Cluster cluster, DecodeLaunch(*node, *registry_));
    node->device = "/device:" + (IsPinnedToHost(cluster.body) ? host_ : chosen_)->name();
  }
  return InsertTransfers(graph, *registry_);
}

}  // namespace frit
