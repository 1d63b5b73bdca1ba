#pragma once

#include "absl/status/status.h"
#include "runtime/graph/graph.h"

namespace frit {

// Keeps a graph that restores or initialises variables, with its calls inlined, from assigning
// those of a type that Frit cannot read. Only a run that uses one of them then fails. The nodes
// that served them are left for pruning.
absl::Status SkipVariablesOfUnknownTypes(Graph& graph);

}  // namespace frit
