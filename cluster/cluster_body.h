#pragma once

#include <span>
#include <vector>

#include "cluster/analysis/graph_facts.h"
#include "cluster/launch_node.h"

namespace frit {

// A cluster, and what its launch node connects to in the graph that it was copied from.
struct ExtractedCluster {
  Cluster cluster;
  std::vector<Output> inputs;
  std::vector<Node*> control_inputs;
};

// Copies `members`, which are in topological order, and their literals into a body that returns
// `results`.
ExtractedCluster ExtractCluster(const Graph& graph, const GraphFacts& facts,
                                std::span<Node* const> members, std::span<const Output> results);

}  // namespace frit
