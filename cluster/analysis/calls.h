#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/functions/function_library.h"
#include "runtime/ops/op_def.h"

namespace frit {

// A loop or conditional compiles if all of its functions do.

// Gives the prepared body of a function if all of it can be compiled, and otherwise the reason.
using CompilableBody = std::function<absl::StatusOr<FunctionBody>(const FunctionRef&)>;

// What compiling a call needs of each input, or the reason that it cannot be compiled that way.
struct CallAnalysis {
  // If planning is to know which way it goes. Shapes may then change from turn to turn.
  absl::StatusOr<std::vector<InputUse>> planned;
  // If only a run is to find that out.
  absl::StatusOr<std::vector<InputUse>> unplanned;
  // The outputs that are lists whose length its functions may change.
  std::vector<int64_t> resized_lists;
};

// The error's message is the reason to refuse the call.
absl::StatusOr<CallAnalysis> AnalyzeCall(const Node& call, const CompilableBody& body_of);

// Whether the node stacks a list or array whose length may be known only when it runs.
bool HasOpenShape(const Node& node);

// The part of the graph's library that its nodes reach; null if that is nothing.
std::shared_ptr<const FunctionLibrary> ReachableFunctions(const Graph& graph,
                                                          const FunctionLibrary* library);

// Whether the node is a loop, or leads to functions that hold one.
bool HoldsLoop(const Node& node, const FunctionLibrary* library);

// Looking into a nest of calls takes stack for its depth, and may take exponential time. So this
// first measures it from the functions' names. Fails if the call is recursive, or leads too deep or
// to too many bodies. It then stays in the executor, where its functions are clustered apart.
absl::Status CheckNest(const Node& call, const FunctionLibrary* library);

}  // namespace frit
