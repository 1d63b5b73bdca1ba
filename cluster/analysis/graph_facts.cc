#include "cluster/analysis/graph_facts.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

absl::StatusOr<std::vector<bool>> Flag(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<bool> flags(graph.size());
  for (const std::string& name : names) {
    const Node* node = graph.FindNode(SplitTensorName(name).first);
    if (node == nullptr) return graph.FindOutput(name).status();
    flags[node->id] = true;
  }
  return flags;
}

}  // namespace

absl::StatusOr<GraphFacts> GraphFacts::Gather(const Graph& graph, const ClusterOptions& options) {
  FRIT_ASSIGN_OR_RETURN(std::vector<Node*> order, graph.TopologicalOrder());
  FRIT_ASSIGN_OR_RETURN(Frames frames, AnalyzeFrames(order));
  FRIT_ASSIGN_OR_RETURN(std::vector<bool> kept, Flag(graph, options.keep));
  FRIT_ASSIGN_OR_RETURN(std::vector<bool> fetched, Flag(graph, options.fetches));
  References references(order);
  return GraphFacts{std::move(order), std::move(frames), std::move(references), std::move(kept),
                    std::move(fetched)};
}

std::vector<Node*> GraphFacts::ControlsInCluster(const Node& node) const {
  std::vector<Node*> pending = node.control_inputs;
  for (const Output& input : node.inputs) {
    if (IsLiteral(*input.node) && !input.node->control_inputs.empty())
      pending.push_back(input.node);
  }
  std::vector<Node*> controls;
  absl::flat_hash_set<const Node*> seen;
  for (size_t i = 0; i < pending.size(); ++i) {
    Node* source = pending[i];
    if (!seen.insert(source).second) continue;
    if (IsLiteral(*source)) {
      pending.insert(pending.end(), source->control_inputs.begin(), source->control_inputs.end());
    } else {
      controls.push_back(source);
    }
  }
  return controls;
}

bool HasFlag(const Node& node, absl::string_view name, bool value) {
  const bool* flag = node.FindAttr<bool>(name);
  return flag != nullptr && *flag == value;
}

}  // namespace frit
