#include "jit/explain/explanation.h"

#include <algorithm>
#include <array>
#include <functional>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "jit/profile/profile.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

bool IsBoundary(const Node& node) { return node.op == kArgOp || node.op == kRetvalOp; }

// Puts the bodies of the launches back in their places.
class GraphRestorer {
 public:
  GraphRestorer(const Graph& graph, Explanation& explanation)
      : graph_(graph), explanation_(explanation) {}

  absl::Status Run(const OpRegistry& registry) {
    const std::vector<Refusal>& refusals = explanation_.report.refusals;
    for (int i = 0; i < std::ssize(refusals); ++i) {
      const Node* node = graph_.FindNode(refusals[i].node);
      if (node != nullptr) AddVertex(*node).refusal = i;
    }
    launches_.reserve(explanation_.report.clusters.size());
    for (const ClusterSummary& summary : explanation_.report.clusters) {
      FRIT_ASSIGN_OR_RETURN(const Node* node, graph_.RequireNode(summary.name));
      FRIT_ASSIGN_OR_RETURN(Cluster cluster, DecodeLaunch(*node, registry));
      AddLaunch(*node, std::move(cluster), summary);
    }
    for (size_t i = 0; i < nodes_.size(); ++i) Connect(*nodes_[i], explanation_.vertices[i]);
    for (size_t i = 0; i < launches_.size(); ++i) NamePorts(launches_[i], explanation_.clusters[i]);
    return absl::OkStatus();
  }

 private:
  struct Launch {
    const Node* node;
    Cluster cluster;
    std::vector<Output> results;
  };

  Explanation::Vertex& AddVertex(const Node& node) {
    vertices_[&node] = static_cast<int>(nodes_.size());
    nodes_.push_back(&node);
    return explanation_.vertices.emplace_back(Explanation::Vertex{node.name, node.op});
  }

  void AddLaunch(const Node& node, Cluster cluster, const ClusterSummary& summary) {
    const int index = static_cast<int>(launches_.size());
    Launch& launch = launches_.emplace_back(Launch{&node, std::move(cluster)});
    Explanation::ClusterDetail& detail = explanation_.clusters.emplace_back(
        Explanation::ClusterDetail{summary, ClusterKey(launch.cluster)});
    launch.results.resize(node.output_types.size());
    for (Node* member : launch.cluster.body.nodes()) {
      if (member->op == kArgOp) {
        same_as_[{member, 0}] = node.inputs[member->attr<int64_t>("index")];
      } else if (member->op == kRetvalOp) {
        const auto result = static_cast<int>(member->attr<int64_t>("index"));
        same_as_[{const_cast<Node*>(&node), result}] = launch.results[result] = member->inputs[0];
      }
      if (IsBoundary(*member)) continue;
      AddVertex(*member).cluster = index;
      ++detail.ops[member->op];
    }
  }

  // Looks through launches, and through what clustering and placement added around them.
  Output Source(Output value) const {
    while (!vertices_.contains(value.node)) {
      const std::vector<Output>& inputs = value.node->inputs;
      const auto same = same_as_.find(value);
      if (same == same_as_.end() && value.index >= std::ssize(inputs)) break;
      value = same != same_as_.end() ? same->second : inputs[value.index];
    }
    return value;
  }

  std::string NameOf(const Output& value) const {
    const Output source = Source(value);
    return source.index == 0 ? source.node->name : source.ToString();
  }

  void Connect(const Node& node, Explanation::Vertex& vertex) const {
    const auto add = [&](const Node* source, std::vector<int>& edges) {
      const auto found = vertices_.find(source);
      if (found != vertices_.end()) edges.push_back(found->second);
    };
    for (const Output& input : node.inputs) add(Source(input).node, vertex.inputs);
    for (const Node* control : node.control_inputs) add(control, vertex.control_inputs);
  }

  void NamePorts(const Launch& launch, Explanation::ClusterDetail& detail) const {
    const Cluster& cluster = launch.cluster;
    for (int i = 0; i < cluster.num_inputs(); ++i) {
      const int variable = i - cluster.num_constants - cluster.num_arguments;
      (variable < 0                        ? detail.inputs
       : cluster.writes_resource[variable] ? detail.variables_written
                                           : detail.variables_read)
          .push_back(NameOf(launch.node->inputs[i]));
    }
    for (const Output& result : launch.results) detail.results.push_back(NameOf(result));
  }

  const Graph& graph_;
  Explanation& explanation_;
  std::vector<Launch> launches_;
  std::vector<const Node*> nodes_;  // By vertex.
  absl::flat_hash_map<const Node*, int> vertices_;
  absl::flat_hash_map<Output, Output> same_as_;
};

std::string WithoutQuotedNames(const std::string& reason) {
  std::string rest;
  bool quoted = false;
  for (size_t i = 0; i < reason.size(); ++i) {
    // An apostrophe inside a word opens nothing.
    if (reason[i] == '\'' && (quoted || i == 0 || reason[i - 1] == ' ')) quoted = !quoted;
    if (!quoted) rest += reason[i];
  }
  return rest;
}

// By vertex, whether a path along `edges` leads to it from a cluster.
std::vector<bool> ReachedFromClusters(const std::vector<Explanation::Vertex>& vertices,
                                      const std::vector<std::vector<int>>& edges) {
  std::vector<bool> reached(vertices.size());
  std::vector<int> pending;
  for (int i = 0; i < std::ssize(vertices); ++i) {
    if (vertices[i].cluster >= 0) pending.push_back(i);
  }
  while (!pending.empty()) {
    const int from = pending.back();
    pending.pop_back();
    for (const int to : edges[from]) {
      if (!reached[to]) pending.push_back(to);
      reached[to] = true;
    }
  }
  return reached;
}

// By refusal.
std::vector<bool> FindBetweenClusters(const Explanation& explanation) {
  const std::vector<Explanation::Vertex>& vertices = explanation.vertices;
  std::vector<std::vector<int>> sources(vertices.size());
  std::vector<std::vector<int>> readers(vertices.size());
  for (int i = 0; i < std::ssize(vertices); ++i) {
    sources[i] = vertices[i].inputs;
    for (const int input : sources[i]) readers[input].push_back(i);
  }
  const std::vector<bool> precedes = ReachedFromClusters(vertices, sources);
  const std::vector<bool> follows = ReachedFromClusters(vertices, readers);
  std::vector<bool> is_between(explanation.report.refusals.size());
  for (size_t i = 0; i < vertices.size(); ++i) {
    if (vertices[i].refusal >= 0) is_between[vertices[i].refusal] = precedes[i] && follows[i];
  }
  return is_between;
}

bool OnlyHandsOn(absl::string_view op) {
  constexpr auto kOps = std::to_array<absl::string_view>(
      {"_Arg", "_Retval", "Placeholder", "Const", "Identity", "NoOp", "VarHandleOp", "VariableV2"});
  return std::ranges::count(kOps, op) > 0;
}

// Nodes between clusters cost most: each costs a launch, and ends fusion.
std::vector<Explanation::ReasonGroup> GroupReasons(const Explanation& explanation) {
  using Group = Explanation::ReasonGroup;
  const std::vector<bool> is_between = FindBetweenClusters(explanation);
  std::map<std::string, Group> alike;
  for (size_t i = 0; i < is_between.size(); ++i) {
    const Refusal& refusal = explanation.report.refusals[i];
    Group& group = alike[WithoutQuotedNames(refusal.reason)];
    if (group.nodes.empty()) group.reason = refusal.reason;
    ++group.ops[refusal.op];
    group.nodes.push_back(refusal.node);
    if (OnlyHandsOn(refusal.op)) continue;
    ++group.working;
    group.between_clusters += is_between[i] ? 1 : 0;
  }
  std::multimap<std::tuple<int, int, size_t>, Group*, std::greater<>> by_cost;
  for (auto& [pattern, group] : alike)
    by_cost.emplace(std::tuple(group.between_clusters, group.working, group.nodes.size()), &group);
  std::vector<Group> groups;
  groups.reserve(by_cost.size());
  for (const auto& [cost, group] : by_cost) groups.push_back(std::move(*group));
  return groups;
}

}  // namespace

absl::StatusOr<Explanation> Explain(std::string title, const Graph& graph, ClusterReport report,
                                    const OpRegistry& registry) {
  Explanation explanation{std::move(title), std::move(report)};
  FRIT_RETURN_IF_ERROR(GraphRestorer(graph, explanation).Run(registry));
  explanation.reasons = GroupReasons(explanation);
  return explanation;
}

Explanation Explain(std::string title, ClusterReport report,
                    std::vector<Explanation::ClusterDetail> clusters) {
  Explanation explanation{std::move(title), std::move(report), {}, std::move(clusters)};
  explanation.reasons = GroupReasons(explanation);
  return explanation;
}

void AddKernels(const ProfileData& profile, Explanation& explanation) {
  explanation.steps = profile.steps;
  std::vector<Explanation::ClusterDetail>& clusters = explanation.clusters;
  absl::flat_hash_map<size_t, size_t> positions;
  for (size_t i = 0; i < clusters.size(); ++i) positions[clusters[i].key] = i;
  for (const auto& [launch, key, kernel] : profile.kernels) {
    const auto [position, is_new] = positions.try_emplace(key, clusters.size());
    if (is_new) clusters.push_back({{.name = launch + " of a function"}, key});
    clusters[position->second].kernels.push_back(kernel);
  }
}

}  // namespace frit
