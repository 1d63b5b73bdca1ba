#include "jit/explain/explanation.h"

#include <functional>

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

std::vector<Explanation::ReasonGroup> GroupReasons(const std::vector<Refusal>& refusals) {
  std::map<std::string, Explanation::ReasonGroup> alike;
  for (const auto& [node, op, reason, holds_up_control_flow] : refusals) {
    Explanation::ReasonGroup& group = alike[WithoutQuotedNames(reason)];
    if (group.nodes.empty()) group.reason = reason;
    ++group.ops[op];
    group.nodes.push_back(node);
  }
  std::multimap<size_t, Explanation::ReasonGroup*, std::greater<>> by_size;
  for (auto& [pattern, group] : alike) by_size.emplace(group.nodes.size(), &group);
  std::vector<Explanation::ReasonGroup> groups;
  groups.reserve(by_size.size());
  for (const auto& [size, group] : by_size) groups.push_back(std::move(*group));
  return groups;
}

}  // namespace

absl::StatusOr<Explanation> Explain(std::string title, const Graph& graph, ClusterReport report,
                                    const OpRegistry& registry) {
  Explanation explanation{std::move(title), std::move(report)};
  FRIT_RETURN_IF_ERROR(GraphRestorer(graph, explanation).Run(registry));
  explanation.reasons = GroupReasons(explanation.report.refusals);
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
