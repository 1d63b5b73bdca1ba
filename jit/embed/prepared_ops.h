#pragma once

#include <string>

#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// The part of PrepareForCompilation that can be undone: a slice such as x[i] takes i at run time.
// Takes and leaves a graph whose known ops are resolved.
absl::Status PrepareSlices(Graph& graph, const OpRegistry& registry);

// Gives such a node its standard op back, for another executor. Leaves other ops alone.
void RestoreStandardOp(std::string& op);

}  // namespace frit
