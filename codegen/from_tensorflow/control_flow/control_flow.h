#pragma once

#include "runtime/functions/function_library.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// On a loop whose count of turns may well differ from run to run. It is unrolled only if it must
// be.
inline constexpr const char* kStaysRolledAttr = "_frit_stays_rolled";

// Gives lowerings to If, Case, While and the common TensorList and TensorArray ops, which
// `registry` must already hold as host ops. It must outlive every use of them.
//
// Where planning can tell which way a conditional goes, only that branch is lowered, and a short
// loop whose turns it can count is unrolled. All else becomes a statement of the IR.
// That needs each value to have one shape whichever way a run goes; otherwise it is Unimplemented.
void AddControlFlowLowerings(OpRegistry& registry);

// PrepareFunction, for a body that is to be lowered: a slice such as x[i] takes i at run time.
absl::StatusOr<FunctionBody> PrepareCompiledFunction(
    const FunctionRef& function, const std::shared_ptr<const FunctionLibrary>& library,
    const OpRegistry& registry);

// Gives each random op of a function's resolved body its hidden counter as a variable.
absl::Status ExposeRandomCounters(Graph& body, const OpRegistry& registry);

}  // namespace frit
