#include "runtime/formats/graph_def.h"

#include "runtime/base/status.h"
#include "runtime/files/file_io.h"
#include "runtime/formats/graph_proto.h"
#include "runtime/formats/proto_io.h"
#include "runtime/formats/tensor_proto.h"

namespace frit {

absl::StatusOr<Graph> ParseGraphDef(absl::string_view bytes, Encoding encoding) {
  wire::Graph proto;
  FRIT_RETURN_IF_ERROR(Annotate(ParseWithinLimits(bytes, encoding, proto), "not a GraphDef"));
  return DecodeGraph(proto);
}

absl::StatusOr<std::string> SerializeGraphDef(const Graph& graph, Encoding encoding) {
  wire::Graph proto;
  EncodeGraph(graph, proto);
  return SerializeMessage(proto, encoding);
}

absl::Status WriteGraphDef(const Graph& graph, const std::string& path) {
  const bool as_text = path.ends_with(".pbtxt") || path.ends_with(".txt");
  const absl::StatusOr<std::string> bytes =
      SerializeGraphDef(graph, as_text ? Encoding::kText : Encoding::kBinary);
  if (!bytes.ok()) return Annotate(bytes.status(), "cannot write '", path, "'");
  return WriteFileAtomically(path, *bytes);
}

absl::StatusOr<Tensor> ParseTensorProto(absl::string_view bytes) {
  wire::Tensor proto;
  FRIT_RETURN_IF_ERROR(
      Annotate(ParseMessage(bytes, Encoding::kBinary, proto), "not a TensorProto"));
  return TensorDecoder().Decode(proto);
}

}  // namespace frit
