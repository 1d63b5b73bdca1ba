#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/ops/op_def.h"

namespace frit {

// By node id, then by output. An unresolved node has no entries.
using StaticValues = std::vector<std::vector<StaticValue>>;

// What is known of every tensor before the graph runs, from the arguments' declared shapes and
// each op's OpDef::infer_shapes. Values that a loop carries are unknown.
//
// A node whose shapes do not fit gets unknown outputs and is no error, because it may never run.
// Only a cycle is.
absl::StatusOr<StaticValues> InferShapes(const Graph& graph);

}  // namespace frit
