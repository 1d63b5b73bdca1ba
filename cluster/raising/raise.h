#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/analysis/options.h"
#include "runtime/functions/function_library.h"

namespace frit {

// A call that stands for nodes of the original graph, or has been given other functions.
struct RaisedCall {
  std::vector<std::string> keys;   // Its LoopCond or Merges, or its own name.
  std::vector<std::string> nodes;  // Those that it replaces.
};
// By the name of the call's node.
using RaisedCalls = std::map<std::string, RaisedCall>;

// By key, why a loop or conditional is to stay as it is.
using LeftAlone = std::map<std::string, std::string>;

// Replaces loops and conditionals made of Switch and Merge with While, If and Case, from the
// inside out:
//
//   y = Merge(Neg(s:0), Abs(s:1)), s = Switch(x, p)   =>   y = Identity(If(p, x))
//
// Each Merge and Exit keeps its name. The options' XLA calls are wrapped first. Then lifts the
// random counters out of every call (see lift.h). The new functions go into `library`, which must
// be the graph's. Regions in `left_alone` stay, and those that plainly cannot be compiled are added
// to it. Takes and leaves a resolved graph.
absl::StatusOr<RaisedCalls> RaiseControlFlow(Graph& graph, FunctionLibrary& library,
                                             const OpRegistry& registry,
                                             const ClusterOptions& options, LeftAlone& left_alone);

}  // namespace frit
