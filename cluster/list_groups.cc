#include "cluster/list_groups.h"

#include <algorithm>

#include "cluster/analysis/input_uses.h"

namespace frit {
namespace {

// For each node, those that a list or array joins it to. A fetched one joins a node to null.
std::vector<std::vector<const Node*>> ListNeighbours(const GraphFacts& facts) {
  std::vector<std::vector<const Node*>> neighbours(facts.order.size());
  for (Node* node : facts.order) {
    if (facts.fetched[node->id] && GivesList(*node)) {
      neighbours[node->id].push_back(nullptr);
    }
    const std::vector<DType> types =
        node->def != nullptr ? node->def->InputTypes(*node) : std::vector<DType>();
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const auto [source, output] = node->inputs[i];
      const bool is_list = node->def != nullptr
                               ? types[i] == DType::kVariant
                               : output < std::ssize(source->output_types) &&
                                     source->output_types[output] == DType::kVariant;
      if (!is_list && !IsArray(node->inputs[i])) continue;
      neighbours[node->id].push_back(source);
      neighbours[source->id].push_back(node);
    }
  }
  return neighbours;
}

}  // namespace

bool GivesList(Node& node) {
  for (int i = 0; i < std::ssize(node.output_types); ++i) {
    if (node.output_types[i] == DType::kVariant || IsArray({&node, i})) return true;
  }
  return false;
}

bool RefuseSplitLists(const GraphFacts& facts, std::span<const int> cluster_of,
                      Refusals& refusals) {
  const std::vector<std::vector<const Node*>> neighbours = ListNeighbours(facts);
  std::vector<bool> seen(facts.order.size());
  bool refused_any = false;
  for (Node* start : facts.order) {
    const bool has_list = !neighbours[start->id].empty() || GivesList(*start);
    if (!has_list || seen[start->id]) continue;
    seen[start->id] = true;
    std::vector<const Node*> group = {start};
    bool is_together = cluster_of[start->id] >= 0;
    for (size_t next = 0; next < group.size(); ++next) {
      for (const Node* neighbour : neighbours[group[next]->id]) {
        is_together &= neighbour != nullptr && cluster_of[neighbour->id] == cluster_of[start->id];
        if (neighbour == nullptr || seen[neighbour->id]) continue;
        seen[neighbour->id] = true;
        group.push_back(neighbour);
      }
    }
    if (is_together && std::ranges::any_of(group, [](const Node* n) { return IsCall(*n); }))
      continue;
    for (const Node* node : group) {
      if (!refusals[node->id].empty()) continue;
      refusals[node->id] = "its tensor list does not stay inside one compiled loop's cluster";
      refused_any = true;
    }
  }
  return refused_any;
}

}  // namespace frit
