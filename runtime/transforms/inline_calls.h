#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/functions/function_library.h"

namespace frit {

struct InlineOptions {
  // Nodes or tensors that must stay fetchable. A call among them becomes an IdentityN of its
  // results, under its own name.
  std::vector<std::string> keep;
  // Leaves a call alone if its body reads the output of an op that Frit does not know, whose
  // position would be a guess. For graphs that another executor will run.
  bool leave_calls_with_unknown_ops = false;
};

// Replaces each PartitionedCall, StatefulPartitionedCall and op that names a library function
// with the function's body, nested calls included:
//
//   y = Neg(call), call = f(x)   =>   y = Neg(call/square), call/square = Mul(x, x)
//
// The body runs after the call's control inputs. Its effects (control returns and stateful nodes)
// run before anything that waits for the call, or that uses a result. Its nodes inherit the call's
// device and its _Xla attributes. If, Case and While are left alone. Recursion is an error.
//
// The call itself remains as a NoOp. Prune before, so that unneeded functions cost nothing, and
// after; then resolve.
absl::Status InlineCalls(Graph& graph, const OpRegistry& registry,
                         const InlineOptions& options = {});

// A function's body as If, Case and While run it: inlined, pruned to its results and effects, and
// resolved. RequireAllResolved says whether it can run.
absl::StatusOr<FunctionBody> PrepareFunction(const FunctionRef& function,
                                             const std::shared_ptr<const FunctionLibrary>& library,
                                             const OpRegistry& registry);

}  // namespace frit
