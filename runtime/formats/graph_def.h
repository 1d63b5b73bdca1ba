#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runtime/graph/graph.h"

namespace frit {

enum class Encoding : uint8_t { kBinary, kText };

// Reads a GraphDef. Nodes keep their order and stay unresolved. Ops, attributes and binary fields
// that Frit does not know are kept for writing; unknown fields of a text are skipped.
absl::StatusOr<Graph> ParseGraphDef(absl::string_view bytes, Encoding encoding);

// Equal graphs give equal bytes. Fails on a binary graph of 2 GiB or more, which no reader takes.
absl::StatusOr<std::string> SerializeGraphDef(const Graph& graph, Encoding encoding);
// As text if `path` ends in .pbtxt or .txt. A failure leaves an existing file as it was.
absl::Status WriteGraphDef(const Graph& graph, const std::string& path);

// A binary TensorProto.
absl::StatusOr<Tensor> ParseTensorProto(absl::string_view bytes);

}  // namespace frit
