#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/functions/function_library.h"

namespace frit {

// The handle of a random op's counter. It only names a variable, so it may be anywhere, and a
// launch takes handles as inputs.
bool IsCounterHandle(const Node& node);

// Moves those nodes out of a call's functions, however deeply nested, into `graph`, and gives the
// call an input for each. With `expose_counters`, each random op first gets one for its hidden
// counter. The call's new functions go into `library`, which must be the graph's.
//
// Returns the nodes that it adds. They and the call are then unresolved. An error changes nothing
// that the graph uses.
absl::StatusOr<std::vector<Node*>> LiftCounters(Graph& graph, Node& call, FunctionLibrary& library,
                                                const OpRegistry& registry, bool expose_counters);

}  // namespace frit
