#pragma once

#include <span>

#include "jit/embed/embedded_node.h"

namespace frit {

// The graph that frit_launch_fallback describes. `aliases` gives, for each input, an earlier one
// that is the same variable, or -1, or kMissingVariable.
//
// A variable's value is put in a variable of the graph's own, so that any op can use it unchanged.
// One that is only read or gathered from is used directly, since a gather would first copy it.
absl::StatusOr<Graph> MakeFallbackGraph(const EmbeddedCluster& embedded,
                                        std::span<const int> aliases);

}  // namespace frit
