#include "cluster/cluster_graph.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "cluster/encapsulate.h"
#include "cluster/graph_facts.h"
#include "cluster/launch_node.h"
#include "cluster/marking.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

bool IsLaunch(const Node* node) { return node->op == kLaunchOp; }

// Counts the nodes, once the literals that clusters have copied are no longer listed as refused.
ClusterReport MakeReport(std::vector<ClusterSummary> clusters, std::vector<Refusal> refusals) {
  absl::flat_hash_set<absl::string_view> clustered;
  for (const ClusterSummary& cluster : clusters) {
    clustered.insert(cluster.nodes.begin(), cluster.nodes.end());
  }
  std::erase_if(refusals, [&](const Refusal& refusal) { return clustered.contains(refusal.node); });
  return {.nodes = static_cast<int>(clustered.size() + refusals.size()),
          .nodes_clustered = static_cast<int>(clustered.size()),
          .clusters = std::move(clusters),
          .refusals = std::move(refusals)};
}

absl::StatusOr<ClusterReport> ReportExistingClusters(const Graph& graph,
                                                     const OpRegistry& registry) {
  std::vector<ClusterSummary> clusters;
  std::vector<Refusal> refusals;
  for (const Node* node : graph.nodes()) {
    if (!IsLaunch(node)) {
      refusals.push_back({node->name, node->op, "the graph was already clustered"});
      continue;
    }
    if (node->def == nullptr)
      return InvalidArgument(node->Describe(), ": ", node->unresolved_reason);
    const absl::StatusOr<Cluster> cluster = DecodeLaunch(*node, registry);
    if (!cluster.ok()) return Annotate(cluster.status(), node->Describe());
    clusters.push_back(Summarize(*cluster));
    clusters.back().name = node->name;
  }
  return MakeReport(std::move(clusters), std::move(refusals));
}

}  // namespace

absl::StatusOr<ClusterReport> ClusterGraph(Graph& graph, const OpRegistry& registry,
                                           const ClusterOptions& options) {
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  if (std::ranges::any_of(graph.nodes(), IsLaunch)) return ReportExistingClusters(graph, registry);

  FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(graph, options));
  FRIT_ASSIGN_OR_RETURN(Marking marking, MarkClusters(graph, facts, registry, options));
  std::vector<Refusal> refusals;
  for (const Node* node : facts.order) {
    std::string& reason = marking.refusals[node->id];
    if (!reason.empty()) refusals.push_back({node->name, node->op, std::move(reason)});
  }
  FRIT_ASSIGN_OR_RETURN(std::vector<ClusterSummary> clusters,
                        Encapsulate(graph, facts, marking.clusters));
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  return MakeReport(std::move(clusters), std::move(refusals));
}

}  // namespace frit
