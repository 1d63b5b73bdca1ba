#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/report.h"

namespace frit {

// Replaces each cluster's members with a launch node, and removes the literals that only they
// used. Clusters and members come in topological order. `facts` are stale afterwards, and the new
// nodes are not yet resolved.
absl::StatusOr<std::vector<ClusterSummary>> Encapsulate(
    Graph& graph, const GraphFacts& facts, std::span<const std::vector<Node*>> clusters);

}  // namespace frit
