#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_graph.h"
#include "tests/support/runtime/graph_runner.h"

namespace frit {

// Clusters graphs of Frit's real ops, and runs them with launches that do not compile. It adds
// Host(x), which passes its input on and has no lowering, and Recv(), which may give a dead float.
class ClusterRunner : public GraphRunner {
 public:
  ClusterRunner();

  // Clusters the text as `graph`, and sets `report`.
  absl::Status Rewrite(absl::string_view text);
  // The same, giving each cluster as its nodes' names in alphabetical order, without constants:
  // {"a b", "c"}. An error is given as its message.
  std::vector<std::string> Clusters(absl::string_view text);
  // Why the last rewrite left the node out; empty if it did not.
  std::string RefusalOf(absl::string_view node) const;

  ClusterOptions options;
  Graph graph;
  ClusterReport report;
};

}  // namespace frit
