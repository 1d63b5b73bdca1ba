#include "cluster/encapsulate.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "cluster/analysis/placement.h"
#include "cluster/cluster_body.h"
#include "cluster/launch_node.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// TensorFlow refuses a graph in which a node asks to be placed with one that is missing.
void DropStaleColocations(Graph& graph) {
  for (Node* node : graph.nodes()) {
    const auto found = node->attrs.find("_class");
    if (found == node->attrs.end()) continue;
    if (auto* groups = std::get_if<std::vector<std::string>>(&found->second)) {
      std::erase_if(*groups, [&](absl::string_view group) {
        return absl::ConsumePrefix(&group, "loc:@") && graph.FindNode(group) == nullptr;
      });
    }
  }
}

class Encapsulator {
 public:
  Encapsulator(Graph& graph, const GraphFacts& facts, std::span<const std::vector<Node*>> clusters)
      : graph_(graph), facts_(facts), clusters_(clusters) {
    for (int i = 0; i < std::ssize(clusters); ++i) {
      for (const Node* member : clusters[i]) cluster_of_[member] = i;
    }
  }

  absl::StatusOr<std::vector<ClusterSummary>> Run() && {
    FindEscapingOutputs();
    for (const std::vector<Node*>& members : clusters_) FRIT_RETURN_IF_ERROR(AddLaunch(members));
    std::vector<Node> stand_ins;
    for (Node* node : facts_.order) {
      if (IsMember(node) && facts_.fetched[node->id]) stand_ins.push_back(StandInFor(node));
    }
    for (Node* node : graph_.nodes()) {
      if (!IsMember(node)) Redirect(*node);
    }
    graph_.RemoveNodes(FindObsoleteNodes());
    for (Node& node : stand_ins) {
      Node* added = graph_.AddNode(node.name, node.op, node.inputs, std::move(node.attrs));
      added->control_inputs = node.control_inputs;
      added->device = node.device;
    }
    DropStaleColocations(graph_);
    return std::move(summaries_);
  }

 private:
  int ClusterOf(const Node* node) const {
    const auto found = cluster_of_.find(node);
    return found == cluster_of_.end() ? -1 : found->second;
  }
  bool IsMember(const Node* node) const { return cluster_of_.contains(node); }

  void FindEscapingOutputs() {
    for (Node* node : facts_.order) {
      for (const Output& input : node->inputs) {
        if (ClusterOf(input.node) != ClusterOf(node)) escaping_.insert(input);
      }
      if (!facts_.fetched[node->id]) continue;
      for (int i = 0; i < std::ssize(node->output_types); ++i) escaping_.insert({node, i});
    }
  }

  absl::Status AddLaunch(const std::vector<Node*>& members) {
    std::vector<Output> results;
    std::vector<Output> handles;
    for (Node* member : members) {
      for (int i = 0; i < std::ssize(member->output_types); ++i) {
        if (!escaping_.contains(Output{member, i})) continue;
        (member->output_types[i] == DType::kResource ? handles : results).push_back({member, i});
      }
    }
    ExtractedCluster extracted = ExtractCluster(graph_, facts_, members, results);
    ClusterSummary summary = Summarize(extracted.cluster);
    FRIT_ASSIGN_OR_RETURN(AttrMap attrs, EncodeLaunch(std::move(extracted.cluster)));
    Node* launch = graph_.AddNode(absl::StrCat("cluster_", launches_.size()), kLaunchOp,
                                  std::move(extracted.inputs), std::move(attrs));
    launch->control_inputs = std::move(extracted.control_inputs);
    launch->device = DeviceOf(members);
    launches_.push_back(launch);
    summary.name = launch->name;
    summaries_.push_back(std::move(summary));

    for (int i = 0; i < std::ssize(results); ++i) replacements_[results[i]] = {launch, i};
    for (const Output& handle : handles) replacements_[handle] = Bypass(handle, launch);
    return absl::OkStatus();
  }

  // A launch returns no handles, so one that its identities pass on goes around it.
  Output Bypass(Output handle, Node* launch) {
    Output source = handle;
    while (ClusterOf(source.node) == ClusterOf(handle.node)) {
      source = source.node->inputs[source.index];
    }
    Node* bypass = graph_.AddNode(absl::StrCat(launch->name, "/handle"), "Identity", {source},
                                  {{"T", DType::kResource}});
    bypass->control_inputs = {launch};
    bypass->device = handle.node->device;
    return {bypass, 0};
  }

  Node StandInFor(Node* member) const {
    Node node{.name = member->name, .device = member->device};
    const std::vector<DType>& types = member->output_types;
    for (int i = 0; i < std::ssize(types); ++i) {
      node.inputs.push_back(replacements_.at(Output{member, i}));
    }
    if (types.empty()) {
      node.op = "NoOp";
      node.control_inputs = {launches_[ClusterOf(member)]};
    } else {
      node.op = types.size() == 1 ? "Identity" : "IdentityN";
      node.attrs["T"] = types.size() == 1 ? AttrValue(types[0]) : AttrValue(types);
    }
    return node;
  }

  void Redirect(Node& node) const {
    for (Output& input : node.inputs) {
      if (IsMember(input.node)) input = replacements_.at(input);
    }
    absl::flat_hash_set<const Node*> seen;
    for (Node* control : std::exchange(node.control_inputs, {})) {
      if (IsMember(control)) control = launches_[ClusterOf(control)];
      if (seen.insert(control).second) node.control_inputs.push_back(control);
    }
  }

  // The members, and the literals that have lost their last user.
  std::vector<bool> FindObsoleteNodes() const {
    std::vector<bool> obsolete(graph_.size());
    std::vector<bool> lost_a_user(graph_.size());
    std::vector<bool> has_a_user(graph_.size());
    const auto visit = [&](const Node* node) {
      const int id = node->id;
      obsolete[id] = IsMember(node) || (lost_a_user[id] && !has_a_user[id] &&
                                        facts_.IsLiteral(*node) && !facts_.fetched[id]);
      std::vector<bool>& sources = obsolete[id] ? lost_a_user : has_a_user;
      for (const Output& input : node->inputs) sources[input.node->id] = true;
      for (const Node* control : node->control_inputs) sources[control->id] = true;
    };
    std::for_each(facts_.order.rbegin(), facts_.order.rend(), visit);
    return obsolete;
  }

  Graph& graph_;
  const GraphFacts& facts_;
  std::span<const std::vector<Node*>> clusters_;
  absl::flat_hash_map<const Node*, int> cluster_of_;
  absl::flat_hash_set<Output> escaping_;
  absl::flat_hash_map<Output, Output> replacements_;
  std::vector<Node*> launches_;
  std::vector<ClusterSummary> summaries_;
};

}  // namespace

absl::StatusOr<std::vector<ClusterSummary>> Encapsulate(
    Graph& graph, const GraphFacts& facts, std::span<const std::vector<Node*>> clusters) {
  if (clusters.empty()) return std::vector<ClusterSummary>();
  return Encapsulator(graph, facts, clusters).Run();
}

}  // namespace frit
