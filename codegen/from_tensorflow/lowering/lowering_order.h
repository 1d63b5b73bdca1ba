#pragma once

#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/base/origin.h"
#include "runtime/graph/graph.h"

namespace frit {

// A graph's nodes as lowering takes them, worked out once for all the shapes that the graph will
// see. Nodes that repeat an earlier one are left out: a traced model is about half repeated
// constants and arithmetic on shapes. The graph must be resolved, and must outlive this.
class LoweringOrder {
 public:
  // The outputs of all steps are numbered in one sequence.
  struct Step {
    const Node* node;
    OriginRef origin;
    absl::InlinedVector<int, 4> inputs;
    int first_output;
  };

  // `order` has all of a graph's nodes, producers first.
  explicit LoweringOrder(std::span<Node* const> order);
  static absl::StatusOr<LoweringOrder> Of(const Graph& graph);

  const std::vector<Step>& steps() const { return steps_; }
  int output_count() const { return output_count_; }
  int result_count() const { return result_count_; }

 private:
  std::vector<Step> steps_;
  int output_count_ = 0;
  int result_count_ = 0;
};

}  // namespace frit
