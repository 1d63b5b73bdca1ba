#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "codegen/ir/signature.h"
#include "runtime/graph/graph.h"

namespace frit {

class LoweringOrder;

// Lowers a resolved graph with _Arg and _Retval nodes, all of whose other nodes have lowerings.
// Variable ops take effect in topological order. An error is the one that running the graph would
// give, and names the node.
absl::StatusOr<Lowered> LowerGraph(const Graph& graph, std::span<const ArgumentSpec> arguments);
// For a graph that is lowered many times.
absl::StatusOr<Lowered> LowerGraph(const Graph& graph, const LoweringOrder& order,
                                   std::span<const ArgumentSpec> arguments);

// Between a complex tensor and the reals that the IR sees (see Lowered). Other types stay.
Tensor AsIrTensor(const Tensor& tensor);
Tensor FromIrTensor(Tensor tensor, DType dtype);

}  // namespace frit
