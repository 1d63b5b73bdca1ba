#pragma once

#include <vector>

#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/predicates.h"
#include "cluster/candidates.h"

namespace frit {

// With A → Enqueue and Dequeue → B, the cluster {A, B} may wait for itself, through an edge that
// the graph does not show. So it is with locks, accumulators, Python functions, a loop that polls a
// variable, the feeds of a partial run, and any op that is not known to be harmless.
//
// Gives each candidate, by id, a number. Among those that have the same one, any cluster is safe:
// no node that could release a waiting one then waits for more than it did.
std::vector<Predicate> AllowedWaits(const Graph& graph, const GraphFacts& facts,
                                    const Refusals& refusals, const ClusterOptions& options);

}  // namespace frit
