#pragma once

#include "runtime/functions/function_library.h"

namespace frit {

// Turns a PartitionedCall into a Case whose one branch makes that call. Clustering then treats it
// as any conditional, the compiler inlines it, and an executor that runs the Case still finds the
// call with its attributes. It keeps its name, and is left unresolved.
void WrapCall(Graph& graph, Node& call, FunctionLibrary& library);

}  // namespace frit
