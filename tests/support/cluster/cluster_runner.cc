#include "tests/support/cluster/cluster_runner.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "cluster/launch_node.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "codegen/from_tensorflow/ops/lowered_ops.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/host_kernel.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

absl::StatusOr<std::unique_ptr<OpKernel>> MakeUncompiledLaunch(
    const Node& node, const KernelEnvironment& environment) {
  FRIT_ASSIGN_OR_RETURN(Cluster cluster, DecodeLaunch(node, *environment.registry));
  FRIT_ASSIGN_OR_RETURN(const std::shared_ptr<Executor> body,
                        Executor::Create(std::move(cluster.body), environment));
  return HostKernel([body](const Node&, KernelContext& context) {
    return body->Run(context.inputs, context.outputs, context.run);
  })(node, environment);
}

}  // namespace

ClusterRunner::ClusterRunner() : GraphRunner(RegisterLoweredOps) {
  AddControlFlowLowerings(registry());
  AddLaunchOp(registry(), MakeUncompiledLaunch);
  registry().Add("Host(x: T) -> (y: T) {T: type}",
                 HostKernel([](const Node&, KernelContext& context) {
                   context.outputs[0] = context.inputs[0];
                   return absl::OkStatus();
                 }));
  registry().Add("stateful Recv() -> (y: f32)");
}

absl::Status ClusterRunner::Rewrite(absl::string_view text) {
  graph = ResolvedGraphFromText(text, registry());
  FRIT_ASSIGN_OR_RETURN(report, ClusterGraph(graph, registry(), options));
  return graph.TopologicalOrder().status();
}

std::vector<std::string> ClusterRunner::Clusters(absl::string_view text) {
  if (const absl::Status status = Rewrite(text); !status.ok()) return {status.ToString()};
  const Graph original = GraphFromText(text);
  std::vector<std::string> clusters;
  for (const ClusterSummary& cluster : report.clusters) {
    std::set<std::string> names;
    for (const std::string& name : cluster.nodes) {
      if (original.FindNode(name)->op != "Const") names.insert(name);
    }
    clusters.push_back(absl::StrJoin(names, " "));
  }
  std::ranges::sort(clusters);
  return clusters;
}

std::string ClusterRunner::RefusalOf(absl::string_view node) const {
  const auto found = std::ranges::find(report.refusals, node, &Refusal::node);
  return found == report.refusals.end() ? "" : found->reason;
}

}  // namespace frit
