#pragma once

#include <string>

#include "runtime/graph/graph.h"
#include "runtime/ops/op_registry.h"

namespace frit {

// The part of PrepareForCompilation that can be undone: a slice such as x[i] takes i at run time.
// Also lets nodes decline where TensorFlow's kernel would do otherwise. Takes and
// leaves a graph whose known ops are resolved.
absl::Status PrepareForEmbedding(Graph& graph, const OpRegistry& registry);

// Undoes that for one node, which another executor is to run. Leaves other nodes alone.
void RestoreStandardOp(std::string& op, AttrMap& attrs);

}  // namespace frit
