#pragma once

#include "runtime/formats/frit_wire.pb.h"
#include "runtime/graph/graph.h"

namespace frit {

// Takes the message apart as it goes, so that a model's weights are not in memory twice.
absl::StatusOr<Graph> DecodeGraph(wire::Graph& proto);

void EncodeGraph(const Graph& graph, wire::Graph& proto);

}  // namespace frit
