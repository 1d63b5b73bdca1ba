#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "cluster/analysis/graph_facts.h"

namespace frit {

// Some operands, such as Reshape's shape, must be known when a cluster is planned. Planning can
// compute them from shapes, literals and the cluster's constant inputs, whose values are part of
// its signature. It cannot run a stateful op, and a signature should hold only small integers.

// Whether planning could compute the node, given its inputs.
bool IsPure(const Node& node);

// The tensors that follow from shapes and literals alone.
class KnownValues {
 public:
  explicit KnownValues(const GraphFacts& facts) : facts_(facts) {}

  // Takes each candidate, in topological order.
  void Add(Node& node);
  bool Has(Output output) const {
    return facts_.IsLiteral(*output.node) || known_.contains(output);
  }

 private:
  const GraphFacts& facts_;
  absl::flat_hash_set<Output> known_;
};

// `consumer` needs the value of an output of `producer`, or a shape that only a run can tell, so
// that has to come from an earlier launch.
struct Separation {
  const Node* producer;
  const Node* consumer;
};

absl::StatusOr<std::vector<Separation>> FindSeparations(const Graph& graph, const GraphFacts& facts,
                                                        const Refusals& refusals);

// The tensors whose values it takes to plan these nodes, which are in topological order, and to
// find `wanted`. Those that come from elsewhere are the cluster's constant inputs.
absl::flat_hash_set<Output> ValuesNeededToPlan(std::span<Node* const> members,
                                               std::span<const Output> wanted = {});

}  // namespace frit
