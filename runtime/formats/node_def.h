#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "runtime/functions/function_library.h"
#include "runtime/graph/graph.h"

namespace frit {

// Reads a binary NodeDef. Outside a graph its inputs lead nowhere: only their number is kept.
absl::StatusOr<Node> ParseNodeDef(absl::string_view bytes);

// The binary NodeDef of each node of this op in a binary GraphDef.
absl::StatusOr<std::vector<std::string>> ExtractNodeDefs(absl::string_view graph_def,
                                                         absl::string_view op);

absl::StatusOr<FunctionDef> ParseFunctionDef(absl::string_view bytes);

}  // namespace frit
