#include "runtime/formats/node_def.h"

#include "runtime/base/status.h"
#include "runtime/formats/attr_proto.h"
#include "runtime/formats/graph_proto.h"
#include "runtime/formats/proto_io.h"

namespace frit {

absl::StatusOr<Node> ParseNodeDef(absl::string_view bytes) {
  wire::Node proto;
  FRIT_RETURN_IF_ERROR(Annotate(ParseMessage(bytes, Encoding::kBinary, proto), "not a NodeDef"));
  Node node{.name = proto.name(), .op = proto.op(), .device = proto.device()};
  for (const std::string& input : proto.input()) {
    if (!input.starts_with('^')) node.inputs.emplace_back();
  }
  TensorDecoder tensors;
  FRIT_ASSIGN_OR_RETURN(node.attrs, DecodeAttrs(proto.attr(), tensors));
  return node;
}

absl::StatusOr<std::vector<std::string>> ExtractNodeDefs(absl::string_view graph_def,
                                                         absl::string_view op) {
  wire::Graph proto;
  FRIT_RETURN_IF_ERROR(
      Annotate(ParseMessage(graph_def, Encoding::kBinary, proto), "not a GraphDef"));
  std::vector<std::string> nodes;
  for (const wire::Node& node : proto.node()) {
    if (node.op() == op) nodes.push_back(node.SerializeAsString());
  }
  return nodes;
}

absl::StatusOr<FunctionDef> ParseFunctionDef(absl::string_view bytes) {
  wire::Function proto;
  FRIT_RETURN_IF_ERROR(
      Annotate(ParseMessage(bytes, Encoding::kBinary, proto), "not a FunctionDef"));
  TensorDecoder tensors;
  return DecodeFunction(proto, tensors);
}

}  // namespace frit
