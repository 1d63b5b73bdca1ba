#include "cluster/cluster_graph.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "cluster/analysis/calls.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/encapsulate.h"
#include "cluster/launch_node.h"
#include "cluster/marking.h"
#include "cluster/raising/raise.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// Each attempt leaves out what failed in the one before, which takes one for each level of nesting.
constexpr int kMaxRaisingAttempts = 8;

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

absl::StatusOr<ClusterReport> ReplaceClusters(Graph& graph, const GraphFacts& facts,
                                              Marking marking, const OpRegistry& registry) {
  ClusterReport report;
  for (const Node* node : facts.order) {
    std::string& reason = marking.refusals[node->id];
    if (!reason.empty()) report.refusals.push_back({node->name, node->op, std::move(reason)});
  }
  FRIT_ASSIGN_OR_RETURN(report.clusters, Encapsulate(graph, facts, marking.clusters));
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  return report;
}

// Puts a report on a raised graph in terms of the original's nodes.
void Translate(ClusterReport& report, const RaisedCalls& calls, const Graph& original) {
  for (ClusterSummary& cluster : report.clusters) {
    absl::flat_hash_set<std::string> seen;
    for (const std::string& name : std::exchange(cluster.nodes, {})) {
      const auto call = calls.find(name);
      for (const std::string& node : call == calls.end() ? std::vector{name} : call->second.nodes) {
        if (original.FindNode(node) && seen.insert(node).second) cluster.nodes.push_back(node);
      }
    }
  }
  std::erase_if(report.refusals, [&](const Refusal& r) { return !original.FindNode(r.node); });
  for (Refusal& refusal : report.refusals) refusal.op = original.FindNode(refusal.node)->op;
}

// Clusters the graph with its control flow raised, if all that was raised then ends up in a
// cluster. Otherwise it changes nothing but `left_alone`, and gives nothing.
absl::StatusOr<std::optional<ClusterReport>> TryRaised(Graph& graph, const OpRegistry& registry,
                                                       const ClusterOptions& options,
                                                       LeftAlone& left_alone) {
  Graph raised = graph.Clone();
  const auto reachable = ReachableFunctions(graph, graph.library.get());
  const auto library =
      std::make_shared<FunctionLibrary>(reachable ? *reachable : FunctionLibrary());
  raised.library = library;
  FRIT_ASSIGN_OR_RETURN(const RaisedCalls calls,
                        RaiseControlFlow(raised, *library, registry, options, left_alone));
  if (calls.empty()) return std::nullopt;

  FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(raised, options));
  FRIT_ASSIGN_OR_RETURN(Marking marking, MarkClusters(raised, facts, registry, options));
  bool all_clustered = true;
  for (const auto& [name, call] : calls) {
    const std::string& reason = marking.refusals[raised.FindNode(name)->id];
    if (reason.empty()) continue;
    for (const std::string& key : call.keys) left_alone[key] = reason;
    all_clustered = false;
  }
  if (!all_clustered) return std::nullopt;
  FRIT_ASSIGN_OR_RETURN(ClusterReport report,
                        ReplaceClusters(raised, facts, std::move(marking), registry));
  Translate(report, calls, graph);
  raised.library = graph.library;  // The launches carry the new functions.
  graph = std::move(raised);
  return report;
}

absl::StatusOr<ClusterReport> ClusterRaisedOrNot(Graph& graph, const OpRegistry& registry,
                                                 const ClusterOptions& options,
                                                 LeftAlone& left_alone) {
  const auto any = [&](auto test) { return std::ranges::any_of(graph.nodes(), test); };
  const bool may_raise = any([&](const Node* node) {
                           return node->op == "Merge" || !options.xla_calls.empty() ||
                                  (IsCall(*node) && CheckNest(*node, graph.library.get()).ok());
                         }) &&
                         (options.mode != ClusterMode::kOff ||
                          any([](const Node* node) { return RequestsCompilation(*node); }));
  for (int attempt = 0; may_raise && attempt < kMaxRaisingAttempts; ++attempt) {
    const size_t refused_before = left_alone.size();
    FRIT_ASSIGN_OR_RETURN(std::optional<ClusterReport> report,
                          TryRaised(graph, registry, options, left_alone));
    if (report) return *std::move(report);
    if (left_alone.size() == refused_before) break;
  }
  FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(graph, options));
  FRIT_ASSIGN_OR_RETURN(Marking marking, MarkClusters(graph, facts, registry, options));
  return ReplaceClusters(graph, facts, std::move(marking), registry);
}

}  // namespace

absl::StatusOr<ClusterReport> ClusterGraph(Graph& graph, const OpRegistry& registry,
                                           const ClusterOptions& options) {
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  if (std::ranges::any_of(graph.nodes(), IsLaunch)) return ReportExistingClusters(graph, registry);

  LeftAlone left_alone;
  FRIT_ASSIGN_OR_RETURN(ClusterReport report,
                        ClusterRaisedOrNot(graph, registry, options, left_alone));
  for (Refusal& refusal : report.refusals) {
    const auto found = left_alone.find(refusal.node);
    if (found == left_alone.end()) continue;
    refusal.holds_up_control_flow = true;
    const bool is_call = refusal.op != "Merge" && refusal.op != "LoopCond";
    refusal.reason = is_call ? found->second : absl::StrCat(refusal.reason, ": ", found->second);
  }
  return MakeReport(std::move(report.clusters), std::move(report.refusals));
}

}  // namespace frit
