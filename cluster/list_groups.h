#pragma once

#include <span>

#include "cluster/analysis/graph_facts.h"
#include "cluster/candidates.h"

namespace frit {

// Whether one of the node's outputs is a TensorList, or the handle of a TensorArray.
bool GivesList(Node& node);

// Neither crosses a launch's boundary, so the nodes that lists connect share a
// cluster or all stay out. They also stay out unless a loop or conditional is among them.
//
// Refuses the candidates among those that `cluster_of` (by node id; negative for none) splits up,
// and returns whether there were any.
bool RefuseSplitLists(const GraphFacts& facts, std::span<const int> cluster_of, Refusals& refusals);

}  // namespace frit
