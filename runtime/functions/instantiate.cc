#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/functions/function_library.h"
#include "runtime/ops/op_registry.h"

namespace frit {
namespace {

constexpr int64_t kMaxListLength = 1 << 20;

absl::Status BindPlaceholders(AttrMap& attrs, const AttrMap& bindings);

absl::Status BindPlaceholders(FunctionRef& function, const AttrMap& bindings) {
  if (!function.attrs) return absl::OkStatus();
  auto bound = std::make_shared<AttrMap>(*function.attrs);
  function.attrs = bound;
  return BindPlaceholders(*bound, bindings);
}

absl::Status BindPlaceholders(AttrMap& attrs, const AttrMap& bindings) {
  for (auto& [name, value] : attrs) {
    if (const auto* placeholder = std::get_if<AttrPlaceholder>(&value)) {
      const auto bound = bindings.find(placeholder->name);
      if (bound == bindings.end()) {
        return InvalidArgument("the caller gives no attribute '", placeholder->name, "'");
      }
      value = bound->second;
    } else if (auto* function = std::get_if<FunctionRef>(&value)) {
      FRIT_RETURN_IF_ERROR(BindPlaceholders(*function, bindings));
    } else if (auto* functions = std::get_if<std::vector<FunctionRef>>(&value)) {
      for (FunctionRef& item : *functions) FRIT_RETURN_IF_ERROR(BindPlaceholders(item, bindings));
    }
  }
  return absl::OkStatus();
}

template <typename T>
const T* Lookup(const AttrMap& attrs, const std::string& name) {
  const auto found = attrs.find(name);
  return found == attrs.end() ? nullptr : std::get_if<T>(&found->second);
}

// How many tensors an argument stands for.
absl::StatusOr<int> Length(const ArgDef& arg, const AttrMap& attrs) {
  if (!arg.type_list_attr.empty()) {
    // An empty list may not know yet that it is one of types.
    const auto* types = Lookup<std::vector<DType>>(attrs, arg.type_list_attr);
    return types == nullptr ? 0 : static_cast<int>(types->size());
  }
  if (arg.number_attr.empty()) return 1;
  const auto* length = Lookup<int64_t>(attrs, arg.number_attr);
  if (length != nullptr && *length >= 0 && *length <= kMaxListLength)
    return static_cast<int>(*length);
  return InvalidArgument("attribute '", arg.number_attr, "' should give the length of '", arg.name,
                         "'");
}

absl::StatusOr<std::vector<DType>> Types(const ArgDef& arg, const AttrMap& attrs) {
  if (!arg.type_list_attr.empty()) {
    const auto* types = Lookup<std::vector<DType>>(attrs, arg.type_list_attr);
    return types == nullptr ? std::vector<DType>() : *types;
  }
  const DType* type = arg.type_attr.empty() ? &arg.type : Lookup<DType>(attrs, arg.type_attr);
  if (type == nullptr || *type == DType::kInvalid) {
    return InvalidArgument("'", arg.name, "' has no type that Frit supports");
  }
  FRIT_ASSIGN_OR_RETURN(const int length, Length(arg, attrs));
  return std::vector<DType>(length, *type);
}

// The outputs of a node that belong to one of its op's output arguments.
struct OutputRange {
  int first = 0;
  int length = 1;
};

absl::StatusOr<OutputRange> FindOutputRange(const std::vector<ArgDef>& outputs,
                                            absl::string_view name, const AttrMap& attrs) {
  OutputRange range;
  for (const ArgDef& output : outputs) {
    FRIT_ASSIGN_OR_RETURN(range.length, Length(output, attrs));
    if (output.name == name || outputs.size() == 1) return range;
    range.first += range.length;
  }
  return InvalidArgument("the op has no output named '", name, "'");
}

class Instantiator {
 public:
  Instantiator(const FunctionDef& function, const FunctionRef& call,
               const std::shared_ptr<const FunctionLibrary>& library, const OpRegistry& registry)
      : function_(function), registry_(registry), bindings_(call.attrs ? *call.attrs : AttrMap()) {
    bindings_.insert(function.attr_defaults.begin(), function.attr_defaults.end());
    body_.graph.library = library;
  }

  absl::StatusOr<FunctionBody> Run() && {
    for (const ArgDef& input : function_.inputs) FRIT_RETURN_IF_ERROR(AddArgument(input));
    for (const FunctionNode& node : function_.nodes) FRIT_RETURN_IF_ERROR(AddNode(node));
    for (const FunctionNode& node : function_.nodes) FRIT_RETURN_IF_ERROR(Connect(node));
    for (const ArgDef& output : function_.outputs) FRIT_RETURN_IF_ERROR(AddResult(output));
    for (const std::string& name : function_.control_returns) {
      FRIT_ASSIGN_OR_RETURN(body_.control_returns.emplace_back(), FindNode(name));
    }
    return std::move(body_);
  }

 private:
  absl::Status AddArgument(const ArgDef& input) {
    FRIT_ASSIGN_OR_RETURN(const std::vector<DType> types, Types(input, bindings_));
    std::vector<Output>& elements = arguments_[input.name];
    for (const DType type : types) {
      Node* node = body_.graph.AddNode(input.name, kArgOp, {},
                                       {{"T", type}, {"index", std::ssize(body_.arguments)}});
      body_.arguments.push_back(node);
      elements.push_back({node, 0});
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(const FunctionNode& source) {
    Node* node = body_.graph.AddNode(source.name, source.op, {}, source.attrs);
    if (!nodes_.emplace(source.name, node).second) {
      return InvalidArgument("two nodes are named '", source.name, "'");
    }
    node->device = source.device;
    node->other_fields = source.other_fields;
    return Annotate(BindPlaceholders(node->attrs, bindings_), "node '", source.name, "'");
  }

  absl::Status Connect(const FunctionNode& source) {
    Node& node = *nodes_.at(source.name);
    for (const std::string& input : source.inputs) {
      FRIT_RETURN_IF_ERROR(
          Annotate(AddInput(node, input), "input '", input, "' of node '", source.name, "'"));
    }
    return absl::OkStatus();
  }

  absl::Status AddInput(Node& node, absl::string_view input) {
    if (!absl::ConsumePrefix(&input, "^")) return AppendTensors(input, node.inputs);
    if (const auto argument = arguments_.find(input); argument != arguments_.end()) {
      for (const Output& element : argument->second) node.control_inputs.push_back(element.node);
      return absl::OkStatus();
    }
    FRIT_ASSIGN_OR_RETURN(node.control_inputs.emplace_back(), FindNode(input));
    return absl::OkStatus();
  }

  absl::Status AddResult(const ArgDef& output) {
    FRIT_ASSIGN_OR_RETURN(const std::vector<DType> types, Types(output, bindings_));
    std::vector<Output> values;
    if (const auto source = function_.returns.find(output.name);
        source != function_.returns.end()) {
      FRIT_RETURN_IF_ERROR(
          Annotate(AppendTensors(source->second, values), "result '", output.name, "'"));
    }
    if (values.size() != types.size()) {
      return InvalidArgument("result '", output.name, "' is given ", values.size(),
                             " tensor(s) instead of ", types.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      body_.results.push_back(
          body_.graph.AddNode(output.name + "_RetVal", kRetvalOp, {values[i]},
                              {{"T", types[i]}, {"index", std::ssize(body_.results)}}));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Node*> FindNode(absl::string_view name) const {
    if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
    return InvalidArgument("there is no node or argument named '", name, "'");
  }

  absl::Status AppendTensors(absl::string_view reference, std::vector<Output>& tensors) {
    const auto [whole, index] = SplitTensorName(reference);
    const bool is_element = whole.size() < reference.size();
    if (const auto argument = arguments_.find(whole); argument != arguments_.end()) {
      const std::vector<Output>& elements = argument->second;
      if (is_element && index >= std::ssize(elements)) return InvalidArgument("no such element");
      const auto first = elements.begin() + index;
      tensors.insert(tensors.end(), first, is_element ? first + 1 : elements.end());
      return absl::OkStatus();
    }
    const std::pair<absl::string_view, absl::string_view> names = absl::StrSplit(whole, ':');
    FRIT_ASSIGN_OR_RETURN(Node* const node, FindNode(names.first));
    FRIT_ASSIGN_OR_RETURN(const OutputRange range, LocateOutput(*node, names.second));
    if (index > kMaxListLength) return InvalidArgument("no such element");
    // An index beyond the node's outputs is reported when the graph is resolved.
    for (int i = 0; i < (is_element ? 1 : range.length); ++i) {
      tensors.push_back({node, range.first + index + i});
    }
    return absl::OkStatus();
  }

  absl::StatusOr<OutputRange> LocateOutput(Node& node, absl::string_view name) {
    if (const FunctionDef* callee = body_.graph.library->Find(node.op)) {
      node.attrs.insert(callee->attr_defaults.begin(), callee->attr_defaults.end());
      return FindOutputRange(callee->outputs, name, node.attrs);
    }
    if (IsPartitionedCall(node)) {
      return FindOutputRange({{.type_list_attr = "Tout"}}, name, node.attrs);
    }
    const OpDef* def = registry_.Find(node.op);
    if (def == nullptr) {
      body_.guessed_outputs = true;
      return OutputRange();
    }
    for (const ArgDef& output : def->outputs) AddDefault(node, *def, output.number_attr);
    return FindOutputRange(def->outputs, name, node.attrs);
  }

  static void AddDefault(Node& node, const OpDef& def, const std::string& attr_name) {
    for (const AttrDef& attr : def.attrs) {
      if (attr.name == attr_name && attr.default_value)
        node.attrs.emplace(attr.name, *attr.default_value);
    }
  }

  const FunctionDef& function_;
  const OpRegistry& registry_;
  AttrMap bindings_;
  FunctionBody body_;
  absl::flat_hash_map<std::string, std::vector<Output>> arguments_;
  absl::flat_hash_map<std::string, Node*> nodes_;
};

}  // namespace

absl::StatusOr<FunctionBody> InstantiateFunction(
    const FunctionRef& function, const std::shared_ptr<const FunctionLibrary>& library,
    const OpRegistry& registry) {
  const FunctionDef* def = library ? library->Find(function.name) : nullptr;
  if (def == nullptr) return NotFound("the graph has no function named '", function.name, "'");
  absl::StatusOr<FunctionBody> body = Instantiator(*def, function, library, registry).Run();
  if (!body.ok()) return Annotate(body.status(), "function '", function.name, "'");
  return body;
}

}  // namespace frit
