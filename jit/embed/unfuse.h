#pragma once

#include "absl/functional/function_ref.h"
#include "runtime/graph/graph.h"

namespace frit {

// Spells out what TensorFlow's remapper has fused, in the standard ops that it was made from:
//
//   y = _FusedMatMul(x, w, b) {BiasAdd, Relu}   =>   y = Relu(BiasAdd(MatMul(x, w), b))
//
// Takes an unresolved graph, and touches only the nodes that `chosen` accepts and whose fusion it
// knows. The remapper runs again after the rewrite, and fuses what stayed outside clusters.
void Unfuse(Graph& graph, absl::FunctionRef<bool(const Node&)> chosen);

}  // namespace frit
