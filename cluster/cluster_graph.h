#pragma once

#include "absl/status/statusor.h"
#include "cluster/analysis/options.h"
#include "cluster/report.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Replaces each cluster of compilable nodes with a launch node (see launch_node.h).
//
// Loops and conditionals made of Switch and Merge go into clusters whole where they can (see
// raising/raise.h), and otherwise stay exactly as they are.
//
// Calls should be inlined first. Ops that `registry` does not know pass through untouched, and
// all others are resolved on return; it must hold the launch op. The result depends only on the
// arguments, and a graph that already has launch nodes is left as it is. After an error the graph
// is unusable.
absl::StatusOr<ClusterReport> ClusterGraph(Graph& graph, const OpRegistry& registry,
                                           const ClusterOptions& options);

}  // namespace frit
