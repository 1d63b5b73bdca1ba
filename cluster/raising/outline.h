#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/functions/function_library.h"

namespace frit {

// Resolved nodes of a graph, seen as a function.
struct Outline {
  // The tensors that the nodes take from elsewhere, and the parameter that each stands for.
  absl::flat_hash_map<Output, int> parameters;
  std::vector<Node*> nodes;
  std::vector<Output> results;
  absl::flat_hash_set<const Node*> shared;  // Those of the nodes that other outlines may have too.
};

// Adds a function with these parameter and result types to `library`, in a form that TensorFlow
// takes too. Its nodes keep their names, and all of them run. Control edges from other nodes are
// left to the caller.
FunctionRef AddFunction(const Outline& outline, std::span<const DType> parameter_types,
                        std::span<const DType> result_types, FunctionLibrary& library);

FunctionRef AddUnderNewName(FunctionDef function, FunctionLibrary& library);

}  // namespace frit
