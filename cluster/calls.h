#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/graph/function_library.h"
#include "runtime/ops/op_def.h"

namespace frit {

// A loop or conditional compiles by being unrolled when its cluster is planned. So all of its
// functions must compile, and planning must be able to tell each way that it goes.

// Gives the prepared body of a function if all of it can be compiled, and otherwise the reason.
using CompilableBody = std::function<absl::StatusOr<FunctionBody>(const FunctionRef&)>;

// What compiling the call needs of each input. The error's message is the reason to refuse it.
absl::StatusOr<std::vector<InputUse>> AnalyzeCall(const Node& call, const CompilableBody& body_of);

// The part of the graph's library that its nodes reach; null if that is nothing.
std::shared_ptr<const FunctionLibrary> ReachableFunctions(const Graph& graph,
                                                          const FunctionLibrary* library);

}  // namespace frit
