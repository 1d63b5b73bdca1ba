#pragma once

#include <vector>

#include "cluster/graph_facts.h"
#include "cluster/predicates.h"

namespace frit {

// The condition under which each node runs, by id. One dead input kills a whole launch, so only
// nodes of one frame with the same predicate may share a cluster. Nodes with different predicates
// may still always run together, which merely costs a launch.
std::vector<Predicate> AnalyzeDeadness(const GraphFacts& facts);

}  // namespace frit
