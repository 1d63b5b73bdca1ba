#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/placement.h"
#include "cluster/candidates.h"

namespace frit {

// All the rules of clustering, in the form of one directed graph. Any grouping of its vertices is
// safe if the groups form no cycle, and the members of each have one kind and placements that join.
//
// No rule concerns variables. A launch is one atomic step in an order that the graph allows.
struct Constraints {
  static constexpr int kOutside = -1;

  static absl::StatusOr<Constraints> Build(const Graph& graph, const GraphFacts& facts,
                                           const Refusals& refusals, const ClusterOptions& options);

  struct Vertex {
    // Candidates that always run together have the same kind. Those in loops and branches have
    // higher kinds than those around them.
    int kind = kOutside;
    Placement placement;
    std::vector<int> successors;  // May repeat.
  };
  // The graph's nodes by id, and then vertices that only keep others apart.
  std::vector<Vertex> vertices;
};

}  // namespace frit
