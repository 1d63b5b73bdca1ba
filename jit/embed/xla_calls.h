#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/ops/op_registry.h"

namespace frit {

// Gives a binary FunctionDef by its name, or an empty string.
using FunctionFinder = std::function<std::string(const std::string& name)>;

// By the name of a call, the type of each input's value. It only reads those that are variables.
using XlaCalls = std::map<std::string, std::vector<DType>>;

// The calls of `jit_compile=True` functions for which Frit's results are XLA's, to rounding. Puts
// their bodies in the graph's library, which has only signatures.
XlaCalls RevealXlaCalls(Graph& graph, const FunctionFinder& find, const OpRegistry& registry);

}  // namespace frit
