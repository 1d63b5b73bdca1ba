#include "cluster/loop_sides.h"

#include <algorithm>
#include <ranges>

#include "cluster/analysis/calls.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/list_groups.h"

namespace frit {
namespace {

bool CannotFail(const Node& node) {
  return node.op == kRetvalOp || node.op == "NoOp" || node.op == "Const" || IsIdentity(node);
}

// Such a node has to be in the cluster of its loop.
bool TouchesList(Node& node) {
  return GivesList(node) || node.op.starts_with("TensorList") || node.op.starts_with("TensorArray");
}

}  // namespace

std::vector<LoopSide> FindLoopSides(const Graph& graph, const GraphFacts& facts,
                                    const Refusals& refusals, const ClusterOptions& options) {
  std::vector<LoopSide> sides(graph.size(), LoopSide::kWith);
  std::vector<bool> is_loop(graph.size());
  std::vector<bool> follows_loop(graph.size());
  bool writes = false;
  for (const Node* node : facts.order) {
    const bool is_candidate = refusals[node->id].empty();
    bool follows = is_loop[node->id] = is_candidate && HoldsLoop(*node, graph.library.get());
    ForEachSource(*node, [&](const Node& source) { follows |= follows_loop[source.id]; });
    follows_loop[node->id] = follows;
    writes |= is_candidate && options.foreign_executor && WritesVariable(*node);
  }
  if (std::ranges::count(is_loop, true) == 0) return sides;

  std::vector<bool> leads_outside(graph.size());
  std::vector<bool> leads_to_loop(graph.size());
  for (Node* node : std::views::reverse(facts.order)) {
    const int id = node->id;
    const bool is_candidate = refusals[id].empty();
    const bool is_bound = is_loop[id] || (is_candidate && TouchesList(*node));
    const bool is_ahead = !is_bound && !follows_loop[id] &&
                          (leads_outside[id] || (!is_candidate && !CannotFail(*node)));
    const bool is_needed = is_bound || leads_to_loop[id];
    ForEachSource(*node, [&](const Node& source) {
      if (is_ahead) leads_outside[source.id] = true;
      if (is_needed) leads_to_loop[source.id] = true;
    });
    if (is_ahead) {
      sides[id] = LoopSide::kAhead;
    } else if (writes && (!is_needed || WritesVariable(*node))) {
      sides[id] = LoopSide::kWriting;
    }
  }
  return sides;
}

}  // namespace frit
