#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/options.h"
#include "cluster/candidates.h"

namespace frit {

struct Marking {
  // Clusters and their members, both in topological order. Literals are in none.
  std::vector<std::vector<Node*>> clusters;
  Refusals refusals;  // Empty for exactly the members.
};

// Decides what goes in which cluster.
absl::StatusOr<Marking> MarkClusters(const Graph& graph, const GraphFacts& facts,
                                     const OpRegistry& registry, const ClusterOptions& options);

}  // namespace frit
