#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/analysis/options.h"
#include "runtime/exec/control_flow.h"
#include "runtime/graph/graph.h"

namespace frit {

// What every stage of clustering needs to know of the graph. Vectors are by node id.
struct GraphFacts {
  static absl::StatusOr<GraphFacts> Gather(const Graph& graph, const ClusterOptions& options);

  // A Const that every cluster which uses it gets a copy of. It belongs to none of them, so that
  // sharing it ties nothing together.
  bool IsLiteral(const Node& node) const {
    return node.op == "Const" && node.def != nullptr && !kept[node.id];
  }

  // The nodes that `node` waits for other than by taking their values, once it is in a cluster:
  // its control inputs, with those of its literals in place of the literals.
  std::vector<Node*> ControlsInCluster(const Node& node) const;

  std::vector<Node*> order;  // Topological.
  Frames frames;
  References references;
  std::vector<bool> kept;  // Such a node may be fed, so nothing is known of its values.
  std::vector<bool> fetched;
};

// Whether the boolean attribute is present and has this value.
bool HasFlag(const Node& node, absl::string_view name, bool value = true);

inline bool MustCompile(const Node& node) { return HasFlag(node, "_XlaMustCompile"); }
inline bool RequestsCompilation(const Node& node) {
  return MustCompile(node) || HasFlag(node, "_XlaCompile");
}

// Why each node, by id, may not be in a cluster. It is empty for the candidates.
using Refusals = std::vector<std::string>;

}  // namespace frit
