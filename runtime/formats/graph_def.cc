#include "runtime/formats/graph_def.h"

#include "absl/strings/match.h"
#include "runtime/base/status.h"
#include "runtime/formats/file_io.h"
#include "runtime/formats/graph_proto.h"
#include "runtime/formats/proto_io.h"
#include "runtime/formats/tensor_proto.h"

namespace frit {
namespace {

struct OtherFormat {
  size_t offset;
  absl::string_view magic;
  const char* description;
};

// Files that people take for TensorFlow graphs.
constexpr OtherFormat kOtherFormats[] = {
    {0, "PK\3\4", "a zip archive, such as a .keras or .npz file"},
    {0, "\x89HDF", "an HDF5 file; export the Keras model as a SavedModel"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file itself"},
    {0, "\x08\x01\x12", "a SavedModel's graph; give its directory"},
};

absl::Status NotAGraphDef(const std::string& path, absl::string_view bytes,
                          absl::string_view reason) {
  for (const OtherFormat& format : kOtherFormats) {
    if (absl::StartsWith(absl::ClippedSubstr(bytes, format.offset), format.magic)) {
      return InvalidArgument("'", path, "' is not a GraphDef: it is ", format.description);
    }
  }
  return InvalidArgument("'", path, "' is not a GraphDef: ", reason);
}

absl::Status ReadGraphMessage(const std::string& path, wire::Graph& proto) {
  FRIT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const absl::Status parsed = ParseMessage(bytes, proto);
  if (!parsed.ok()) return NotAGraphDef(path, bytes, parsed.message());
  if (proto.node().empty()) return NotAGraphDef(path, bytes, "it has no nodes");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Graph> ParseGraphDef(absl::string_view bytes, Encoding encoding) {
  wire::Graph proto;
  FRIT_RETURN_IF_ERROR(Annotate(ParseMessage(bytes, encoding, proto), "not a GraphDef"));
  return DecodeGraph(proto);
}

absl::StatusOr<Graph> ReadGraphDef(const std::string& path) {
  wire::Graph proto;
  FRIT_RETURN_IF_ERROR(ReadGraphMessage(path, proto));
  absl::StatusOr<Graph> graph = DecodeGraph(proto);
  if (!graph.ok()) return Annotate(graph.status(), "'", path, "'");
  return graph;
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
