#pragma once

#include "runtime/graph/function_library.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// Gives lowerings to If, Case, While and the common TensorList ops, which `registry` must already
// hold as host ops. It must outlive every use of them.
//
// A plan is made for concrete shapes, which usually fix a loop's trip count. The loop is then
// unrolled, and its lists become vectors of values that exist only while planning. What is left is
// straight-line code: invariants are computed once, counters fold away, buffers are planned, and
// since every turn has the same kernels, no more is compiled than for one.
//
// A loop that is too long, or that planning cannot follow, is Unimplemented.
void AddControlFlowLowerings(OpRegistry& registry);

// PrepareFunction, for a body that is to be lowered: a slice such as x[i] takes i at run time.
absl::StatusOr<FunctionBody> PrepareCompiledFunction(
    const FunctionRef& function, const std::shared_ptr<const FunctionLibrary>& library,
    const OpRegistry& registry);

// Gives each random op of a function's resolved body its hidden counter as a variable.
absl::Status ExposeRandomCounters(Graph& body, const OpRegistry& registry);

}  // namespace frit
