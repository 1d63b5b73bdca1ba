#pragma once

#include <vector>

#include "cluster/analysis/deadness.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/raising/outline.h"

namespace frit {

// A loop or conditional made of Switch and Merge nodes, described as the call that could replace
// it. It holds no other Switch or Merge.
struct Region {
  // A node that becomes an Identity of one of the call's outputs.
  struct Exit {
    Node* node;
    int output;
  };

  Node* selector_of = nullptr;  // A Switch of a conditional; null for a loop.
  Node* key = nullptr;          // Its LoopCond or first Merge, which stands for it in reports.
  std::vector<Output> inputs;   // The functions' arguments.
  std::vector<DType> input_types;
  absl::flat_hash_map<Output, int> input_positions;  // Of a conditional.
  std::vector<Node*> control_inputs;
  // A loop's condition and body, or the branch for each output of a Switch.
  std::vector<Outline> functions;
  std::vector<Exit> exits;
  std::vector<Node*> members;  // They go.
  std::vector<Node*> shared;   // They go unless something else still uses them.
};

// The innermost loops that have the shape that TensorFlow builds, and whose inputs are all live
// whenever they run. Every member is resolved.
std::vector<Region> FindLoops(const GraphFacts& facts, Deadness& deadness);

// Likewise the innermost conditionals. Each is as small as can be, so that one `tf.cond` with
// unrelated results gives several.
std::vector<Region> FindBranches(const GraphFacts& facts, Deadness& deadness);

// Makes one conditional of two that have the same selector.
void JoinBranches(Region& region, const Region& other);

}  // namespace frit
