#pragma once

#include <cstdint>
#include <vector>

#include "cluster/analysis/graph_facts.h"
#include "cluster/candidates.h"

namespace frit {

// A loop may run for very long, or for ever, so some nodes must not share a cluster with one.
enum class LoopSide : uint8_t {
  // It needs no loop's result, and leads to a node outside clusters, whose failure ends the step.
  kAhead,
  kWith,
  // In another executor, which locks the variables that a launch writes until it ends: the writes,
  // and all that no loop needs.
  kWriting,
};

// By node id. All are kWith in a graph whose candidates hold no loop.
std::vector<LoopSide> FindLoopSides(const Graph& graph, const GraphFacts& facts,
                                    const Refusals& refusals, const ClusterOptions& options);

}  // namespace frit
