#include "runtime/transforms/prune.h"

#include "runtime/base/status.h"

namespace frit {

void PruneToRoots(Graph& graph, std::span<Node* const> roots) {
  std::vector<bool> unneeded(graph.size(), true);
  std::vector<const Node*> pending(roots.begin(), roots.end());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!unneeded[node->id]) continue;
    unneeded[node->id] = false;
    for (const Output& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
  graph.RemoveNodes(unneeded);
}

absl::Status PruneToNames(Graph& graph, std::span<const std::string> keep) {
  std::vector<Node*> roots;
  for (const std::string& name : keep) {
    FRIT_ASSIGN_OR_RETURN(roots.emplace_back(), graph.RequireNode(name));
  }
  PruneToRoots(graph, roots);
  return absl::OkStatus();
}

}  // namespace frit
