#pragma once

#include <memory>
#include <vector>

#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/predicates.h"

namespace frit {

// The condition under which each node runs, by id. One dead input kills a whole launch, so only
// nodes of one frame with the same predicate may share a cluster. Nodes with different predicates
// may still always run together, which merely costs a launch.
std::vector<Predicate> AnalyzeDeadness(const GraphFacts& facts);

// The same analysis, to ask about. `facts` must outlive it.
class Deadness {
 public:
  explicit Deadness(const GraphFacts& facts);
  ~Deadness();

  // Whether the tensor is live, or the other node runs, whenever `node` runs.
  bool Implies(const Node& node, Output tensor);
  bool Implies(const Node& node, const Node& other);
  // Whether the node runs exactly when the tensor is live.
  bool Coincide(const Node& node, Output tensor);

 private:
  class Pass;
  friend std::vector<Predicate> AnalyzeDeadness(const GraphFacts& facts);

  std::unique_ptr<Pass> pass_;
};

// A tensor with the value that a Switch goes by. Those with equal selectors go the same way.
Output SelectorOf(Node& switch_node, const GraphFacts& facts);

}  // namespace frit
