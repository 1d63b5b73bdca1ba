#pragma once

#include "runtime/formats/frit_wire.pb.h"
#include "runtime/formats/tensor_proto.h"
#include "runtime/functions/function_library.h"
#include "runtime/graph/graph.h"

namespace frit {

// Takes the message apart as it goes, so that a model's weights are not in memory twice.
absl::StatusOr<Graph> DecodeGraph(wire::Graph& proto);

void EncodeGraph(const Graph& graph, wire::Graph& proto);

absl::StatusOr<FunctionDef> DecodeFunction(wire::Function& proto, TensorDecoder& tensors);

}  // namespace frit
