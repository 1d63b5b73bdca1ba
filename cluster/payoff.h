#pragma once

#include <span>
#include <vector>

#include "cluster/analysis/graph_facts.h"

namespace frit {

// Whether TensorFlow's kernel may give its first input's memory as its result.
bool SharesMemoryWithInput(const Node& node);
// Whether it mostly does, and then reads no element.
bool IsUsuallyView(const Node& node);

// On a GPU, each op that passes over data is a launch already. But TensorFlow computes int32 on the
// host, and would have to wait for it.
bool RepaysGpuLaunch(std::span<Node* const> members);

// Weighs a launch against TensorFlow's own kernels, from the graph alone. Its executor takes little
// time over a small op, and a launch there costs about as much as ten of them.
class Payoff {
 public:
  explicit Payoff(const GraphFacts& facts);

  bool RepaysLaunch(std::span<Node* const> members) const;

 private:
  int64_t Guess(const Node& node) const;
  int64_t LargestInput(const Node& node) const;

  const GraphFacts& facts_;
  std::vector<int64_t> elements_;  // By node id: a guess at its largest result.
};

}  // namespace frit
