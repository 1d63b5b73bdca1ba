#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/arrays/npz.h"

namespace frit::random_graphs {

// A TensorFlow graph with variables, control flow of both kinds, shapes that depend on feeds and on
// data, assertions, and nodes that cannot be clustered. It computes on small whole numbers and
// orders its variable accesses, so it has exactly one right answer.
struct RandomGraph {
  std::string text;  // For GraphFromText. The target "init" sets the variables.
  // Named "out0" and so on. They wait for every effect, and include the variables' final values.
  std::vector<std::string> fetches;
  std::vector<NamedTensors> steps;  // The feeds of each.
  bool changes_shapes = false;      // In a loop, which then fails to compile as a whole.
  std::string flags;                // A way to switch the JIT on.
};

RandomGraph MakeRandomGraph(uint64_t seed);

}  // namespace frit::random_graphs
