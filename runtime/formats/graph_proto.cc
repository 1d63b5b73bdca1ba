#include "runtime/formats/graph_proto.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/formats/attr_proto.h"
#include "runtime/formats/proto_io.h"
#include "runtime/functions/function_library.h"

namespace frit {
namespace {

// The GraphDef version of TensorFlow 2.22, whose behaviour Frit follows.
constexpr int kConsumerVersion = 2474;
constexpr int kLastVersionWithBareEmptyLists = 4;
constexpr int kLastVersionWithoutScalarPlaceholders = 21;

absl::Status CheckVersions(const wire::Graph::Versions& versions) {
  if (versions.min_consumer() <= kConsumerVersion &&
      std::ranges::count(versions.bad_consumers(), kConsumerVersion) == 0) {
    return absl::OkStatus();
  }
  return Unimplemented("the graph needs a reader of version ", versions.min_consumer(),
                       " or later, and Frit reads version ", kConsumerVersion);
}

void ModernizeAttrs(Node& node, int producer) {
  if (producer <= kLastVersionWithBareEmptyLists) {
    for (auto& [name, value] : node.attrs) {
      const auto* opaque = std::get_if<OpaqueAttr>(&value);
      if (opaque != nullptr && opaque->bytes.empty()) value = std::vector<int64_t>();
    }
  }
  if (producer <= kLastVersionWithoutScalarPlaceholders && node.op == "Placeholder") {
    const auto* shape = node.FindAttr<PartialShape>("shape");
    if (shape != nullptr && shape->dims == Dims()) node.attrs["shape"] = PartialShape();
  }
}

// Node and FunctionNode differ only in their inputs.
template <typename AnyNode>
absl::Status DecodeNodeContents(wire::Node& proto, TensorDecoder& tensors, AnyNode& node) {
  absl::StatusOr<AttrMap> attrs = DecodeAttrs(proto.attr(), tensors);
  if (!attrs.ok()) return Annotate(attrs.status(), "node '", proto.name(), "'");
  AttrEntries().Swap(proto.mutable_attr());
  node.attrs = *std::move(attrs);
  node.device = proto.device();
  node.other_fields = UndeclaredFields(proto);
  return absl::OkStatus();
}

template <typename AnyNode>
void EncodeNodeContents(const AnyNode& node, wire::Node& proto) {
  proto.MergeFromString(node.other_fields);
  proto.set_name(node.name);
  proto.set_op(node.op);
  proto.set_device(node.device);
  EncodeAttrs(node.attrs, *proto.mutable_attr());
}

ArgDef DecodeArgument(const wire::Function::Argument& proto) {
  return {.name = proto.name(),
          .type = DecodeDType(proto.type()).value_or(DType::kInvalid),
          .type_attr = proto.type_attr(),
          .number_attr = proto.number_attr(),
          .type_list_attr = proto.type_list_attr(),
          .is_ref = proto.is_ref()};
}

void EncodeArgument(const ArgDef& arg, wire::Function::Argument& proto) {
  proto.set_name(arg.name);
  proto.set_type(EncodeDType(arg.type));
  proto.set_type_attr(arg.type_attr);
  proto.set_number_attr(arg.number_attr);
  proto.set_type_list_attr(arg.type_list_attr);
  proto.set_is_ref(arg.is_ref);
}

void EncodeFunctionHeader(const FunctionDef& function, wire::Function& proto) {
  wire::Function::Signature& signature = *proto.mutable_signature();
  signature.set_name(function.name);
  signature.set_is_stateful(function.is_stateful);
  for (const ArgDef& arg : function.inputs) EncodeArgument(arg, *signature.add_input_arg());
  for (const ArgDef& arg : function.outputs) EncodeArgument(arg, *signature.add_output_arg());
  for (const auto& [name, value] : function.attr_defaults) {
    wire::Function::Attr& attr = *signature.add_attr();
    attr.set_name(name);
    EncodeAttr(value, *attr.mutable_default_value());
  }
  EncodeAttrs(function.attrs, *proto.mutable_attr());
  const auto set = [](wire::Function::Return* entry, const auto& key, const auto& value) {
    entry->set_key(key);
    entry->set_value(value);
  };
  for (const auto& [name, source] : function.returns) set(proto.add_ret(), name, source);
  for (const std::string& name : function.control_returns) {
    signature.add_control_output(name);
    set(proto.add_control_ret(), name, name);
  }
}

absl::StatusOr<std::shared_ptr<FunctionLibrary>> DecodeLibrary(wire::Graph::Library& proto,
                                                               TensorDecoder& tensors) {
  auto library = std::make_shared<FunctionLibrary>();
  library->other_fields = UndeclaredFields(proto);
  for (wire::Function& source : *proto.mutable_function()) {
    absl::StatusOr<FunctionDef> function = DecodeFunction(source, tensors);
    if (!function.ok()) {
      return Annotate(function.status(), "function '", source.signature().name(), "'");
    }
    // Merging graphs repeats their common functions.
    library->Add(*std::move(function));
  }
  return library;
}

void EncodeLibrary(const FunctionLibrary& library, wire::Graph::Library& proto) {
  proto.MergeFromString(library.other_fields);
  for (const auto& [name, function] : library.functions()) {
    wire::Function& target = *proto.add_function();
    if (function.wire_header.empty()) EncodeFunctionHeader(function, target);
    target.MergeFromString(function.wire_header);
    for (const FunctionNode& node : function.nodes) {
      wire::Node& encoded = *target.add_node_def();
      EncodeNodeContents(node, encoded);
      for (const std::string& input : node.inputs) encoded.add_input(input);
    }
  }
}

absl::Status ConnectInputs(const wire::Node& proto, const Graph& graph, Node& node) {
  for (absl::string_view name : proto.input()) {
    const bool is_control = absl::ConsumePrefix(&name, "^");
    const absl::StatusOr<Output> source = graph.FindOutput(name);
    if (!source.ok()) {
      return InvalidArgument(node.Describe(), " has a bad input: ", source.status().message());
    }
    if (is_control) {
      node.control_inputs.push_back(source->node);
    } else {
      node.inputs.push_back(*source);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FunctionDef> DecodeFunction(wire::Function& proto, TensorDecoder& tensors) {
  const wire::Function::Signature& signature = proto.signature();
  FunctionDef function;
  function.name = signature.name();
  function.is_stateful = signature.is_stateful();
  for (const auto& arg : signature.input_arg()) function.inputs.push_back(DecodeArgument(arg));
  for (const auto& arg : signature.output_arg()) function.outputs.push_back(DecodeArgument(arg));
  for (const wire::Function::Attr& attr : signature.attr()) {
    if (!attr.has_default_value()) continue;
    FRIT_ASSIGN_OR_RETURN(function.attr_defaults[attr.name()],
                          DecodeAttr(attr.default_value(), tensors));
  }
  FRIT_ASSIGN_OR_RETURN(function.attrs, DecodeAttrs(proto.attr(), tensors));
  for (const auto& entry : proto.ret()) function.returns[entry.key()] = entry.value();
  for (const auto& entry : proto.control_ret()) function.control_returns.push_back(entry.value());
  // A map's order varies from one export to the next.
  std::ranges::sort(function.control_returns);

  for (wire::Node& source : *proto.mutable_node_def()) {
    FunctionNode& node = function.nodes.emplace_back();
    node.name = source.name();
    node.op = source.op();
    node.inputs.assign(source.input().begin(), source.input().end());
    FRIT_RETURN_IF_ERROR(DecodeNodeContents(source, tensors, node));
  }
  proto.clear_node_def();
  function.wire_header = proto.SerializeAsString();
  return function;
}

absl::StatusOr<Graph> DecodeGraph(wire::Graph& proto) {
  FRIT_RETURN_IF_ERROR(CheckVersions(proto.versions()));
  Graph graph;
  graph.producer_version = proto.versions().producer();
  TensorDecoder tensors;
  for (wire::Node& source : *proto.mutable_node()) {
    if (source.name().empty() || source.op().empty()) {
      return InvalidArgument("node ", graph.size(), " has no ",
                             source.name().empty() ? "name" : "op");
    }
    Node& node = *graph.AddNode(source.name(), source.op());
    if (node.name != source.name())
      return InvalidArgument("two nodes are named '", source.name(), "'");
    FRIT_RETURN_IF_ERROR(DecodeNodeContents(source, tensors, node));
    ModernizeAttrs(node, graph.producer_version);
  }
  for (Node* node : graph.nodes()) {
    FRIT_RETURN_IF_ERROR(ConnectInputs(proto.node(node->id), graph, *node));
  }
  if (proto.has_library()) {
    FRIT_ASSIGN_OR_RETURN(graph.library, DecodeLibrary(*proto.mutable_library(), tensors));
  }
  proto.clear_node();
  proto.clear_library();
  graph.other_fields = proto.SerializeAsString();
  return graph;
}

void EncodeGraph(const Graph& graph, wire::Graph& proto) {
  proto.MergeFromString(graph.other_fields);
  if (graph.producer_version != proto.versions().producer()) {
    proto.mutable_versions()->set_producer(graph.producer_version);
  }
  for (const Node* node : graph.nodes()) {
    wire::Node& encoded = *proto.add_node();
    EncodeNodeContents(*node, encoded);
    for (const Output& input : node->inputs) {
      encoded.add_input(input.index == 0 ? input.node->name : input.ToString());
    }
    for (const Node* input : node->control_inputs) encoded.add_input("^" + input->name);
  }
  if (graph.library) EncodeLibrary(*graph.library, *proto.mutable_library());
}

}  // namespace frit
