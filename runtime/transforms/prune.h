#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "runtime/graph/graph.h"

namespace frit {

// Removes the nodes that no root needs, through data or control edges.
void PruneToRoots(Graph& graph, std::span<Node* const> roots);

// The same, given names of nodes or tensors. What remains keeps its names.
absl::Status PruneToNames(Graph& graph, std::span<const std::string> keep);

}  // namespace frit
