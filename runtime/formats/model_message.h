#pragma once

#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "runtime/formats/frit_wire.pb.h"

namespace frit {

using ModelMessage = std::variant<wire::Graph, wire::MetaGraph, wire::SavedModel>;

// Parses a file that holds a graph. None of the three has a magic number, and people rename them,
// so the name decides only which is tried first, and which the error is about.
absl::StatusOr<ModelMessage> ReadModelMessage(const std::string& path);

}  // namespace frit
