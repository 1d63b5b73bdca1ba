#include "jit/embed/fallback_graph.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cluster/analysis/input_uses.h"
#include "jit/embed/prepared_ops.h"
#include "runtime/base/status.h"
#include "runtime/functions/function_library.h"

namespace frit {
namespace {

// A VarHandleOp with this name makes a new variable on each run, which lasts as long as its handle.
constexpr const char* kAnonymousVariable = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

// Node and FunctionNode. What the graph said of placement does not hold where the fallback runs.
template <typename AnyNode>
void MakeStandard(AnyNode& node) {
  RestoreStandardOp(node.op, node.attrs);
  node.device.clear();
  // As it was in the graph. A function that fails cancels its neighbours before it says why, and
  // their error may then be the one that is reported.
  if (node.attrs.contains(kRaisedAttr)) node.attrs["_lower_using_switch_merge"] = true;
  std::erase_if(node.attrs, [](const auto& attr) {
    return attr.first == "_class" || attr.first == "_output_shapes" ||
           attr.first.starts_with("_frit");
  });
}

std::shared_ptr<const FunctionLibrary> StandardLibrary(const FunctionLibrary& library) {
  auto standard = std::make_shared<FunctionLibrary>();
  for (const auto& [name, original] : library.functions()) {
    FunctionDef function = original;
    for (FunctionNode& node : function.nodes) MakeStandard(node);
    standard->Add(std::move(function));
  }
  return standard;
}

bool HasValueForm(const Node& node) {
  return node.op == "Identity" || node.op == "ReadVariableOp" || node.op == "ResourceGather" ||
         node.op == "ResourceGatherNd";
}

class FallbackBuilder {
 public:
  FallbackBuilder(const EmbeddedCluster& embedded, std::span<const int> aliases)
      : embedded_(embedded),
        body_(embedded.cluster.body),
        aliases_(aliases),
        is_written_(aliases.size()),
        needs_variable_(aliases.size()),
        handles_(aliases.size()),
        copies_(body_.size()) {}

  absl::StatusOr<Graph> Build() && {
    graph_.producer_version = body_.producer_version;
    if (body_.library) graph_.library = StandardLibrary(*body_.library);
    FindNeededVariables();
    ready_ = graph_.AddNode("frit/ready", "NoOp");
    all_read_ = graph_.AddNode("frit/all_read", "NoOp");
    finish_ = graph_.AddNode("frit/finish", "NoOp");
    std::vector<Node*> arguments(aliases_.size());
    for (int i = 0; i < std::ssize(arguments); ++i) arguments[i] = AddArgument(i);

    FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, body_.TopologicalOrder());
    std::vector<bool> is_used(body_.size());
    for (const Node* node : order) {
      copies_[node->id] =
          node->op == kArgOp ? arguments[node->attr<int64_t>("index")] : Copy(*node);
      for (const Output& input : node->inputs) is_used[input.node->id] = true;
    }
    Node* all = graph_.AddNode("frit/body", "NoOp");
    for (const Node* node : order) {
      const bool is_boundary = node->op == kArgOp || node->op == kRetvalOp;
      if (!is_used[node->id] && !is_boundary) all->control_inputs.push_back(copies_[node->id]);
    }
    return std::move(graph_);
  }

 private:
  int FirstAlias(int input) const { return aliases_[input] < 0 ? input : aliases_[input]; }

  // The input whose handle this is, or -1 for any other tensor.
  int VariableOf(Output tensor) const {
    if (tensor.node->output_types[tensor.index] != DType::kResource) return -1;
    const Node& origin = *OriginOfHandle(tensor).node;
    return origin.op == kArgOp ? FirstAlias(static_cast<int>(origin.attr<int64_t>("index"))) : -1;
  }

  void FindNeededVariables() {
    for (int i = 0; i < std::ssize(aliases_); ++i) {
      if (aliases_[i] == kMissingVariable) needs_variable_[i] = true;
      if (embedded_.Writes(i)) is_written_[FirstAlias(i)] = needs_variable_[FirstAlias(i)] = true;
    }
    for (const Node* node : body_.nodes()) {
      for (const Output& input : node->inputs) {
        const int variable = VariableOf(input);
        if (variable >= 0 && !HasValueForm(*node)) needs_variable_[variable] = true;
      }
    }
  }

  Node* AddArgument(int input) {
    const DType dtype = embedded_.inputs[input].dtype;
    if (aliases_[input] == kMissingVariable) return AddMissingVariable(embedded_.inputs[input]);
    Node* value = graph_.AddNode(absl::StrCat("frit/argument_", input), "Placeholder", {},
                                 {{"dtype", dtype}, {"shape", PartialShape()}});
    const int first = FirstAlias(input);
    if (!needs_variable_[first]) return value;
    if (first == input) AddVariable(input, value);
    if (embedded_.Writes(input)) {
      Node* read = graph_.AddNode(absl::StrCat("frit/final_", input), "ReadVariableOp",
                                  {{handles_[first], 0}}, {{"dtype", dtype}});
      Node* destroy = graph_.AddNode("frit/destroy", "DestroyResourceOp", {{handles_[first], 0}},
                                     {{"ignore_lookup_error", true}});
      finish_->control_inputs.push_back(destroy);
      destroy->control_inputs = {all_read_};
      all_read_->control_inputs.push_back(read);
    }
    // No variable changes until all have their values, so that they can be read after an error.
    Node* handle = graph_.AddNode("frit/handle", "Identity", {{handles_[first], 0}},
                                  {{"T", DType::kResource}});
    handle->control_inputs = {ready_};
    return handle;
  }

  // So that TensorFlow's own error names it.
  Node* AddMissingVariable(const EmbeddedInput& variable) {
    return graph_.AddNode("frit/missing", "VarHandleOp", {},
                          {{"dtype", variable.dtype},
                           {"shape", PartialShape()},
                           {"container", variable.container},
                           {"shared_name", variable.name}});
  }

  void AddVariable(int input, Node* value) {
    const DType dtype = embedded_.inputs[input].dtype;
    const std::string name = absl::StrCat("frit/variable_", input);
    handles_[input] =
        graph_.AddNode(name, "VarHandleOp", {},
                       {{"dtype", dtype},
                        {"shape", PartialShape()},
                        {"shared_name", is_written_[input] ? name : kAnonymousVariable}});
    ready_->control_inputs.push_back(graph_.AddNode(name + "/assign", "AssignVariableOp",
                                                    {{handles_[input], 0}, {value, 0}},
                                                    {{"dtype", dtype}}));
  }

  Node* Copy(const Node& node) {
    const bool is_result = node.op == kRetvalOp;
    // TensorFlow reserves names that begin with an underscore.
    std::string name = node.name.starts_with('_') ? "frit/" + node.name : node.name;
    if (is_result) name = absl::StrCat("frit/result_", node.attr<int64_t>("index"));
    Node* copy = graph_.AddNode(std::move(name), node.op, {}, node.attrs);
    MakeStandard(*copy);
    for (const Output& input : node.inputs) {
      copy->inputs.push_back({copies_[input.node->id], input.index});
    }
    for (const Node* control : node.control_inputs) {
      copy->control_inputs.push_back(copies_[control->id]);
    }
    if (is_result) copy->Become("Identity", {{"T", node.attr<DType>("T")}});
    const int variable = node.inputs.empty() ? -1 : VariableOf(node.inputs[0]);
    if (variable >= 0 && !needs_variable_[variable]) {
      UseValueForm(node, embedded_.inputs[variable].dtype, *copy);
    }
    return copy;
  }

  void UseValueForm(const Node& node, DType dtype, Node& copy) {
    if (node.inputs.size() == 1) return copy.Become("Identity", {{"T", dtype}});
    copy.Become("GatherNd", {{"Tparams", dtype}, {"Tindices", node.attr<DType>("Tindices")}});
    if (node.op == "ResourceGatherNd") return;
    const int64_t batch_dims = node.attr<int64_t>("batch_dims");
    copy.op = "GatherV2";
    copy.attrs["batch_dims"] = batch_dims;
    copy.attrs["Taxis"] = DType::kInt64;
    copy.inputs.push_back(
        {graph_.AddNode(copy.name + "/frit_axis", "Const", {},
                        {{"dtype", DType::kInt64}, {"value", Tensor::Scalar(batch_dims)}}),
         0});
  }

  const EmbeddedCluster& embedded_;
  const Graph& body_;
  std::span<const int> aliases_;
  // By input, for the first of each set of aliases.
  std::vector<bool> is_written_;
  std::vector<bool> needs_variable_;
  std::vector<Node*> handles_;

  Graph graph_;
  std::vector<Node*> copies_;  // By id in the body.
  Node* ready_ = nullptr;
  Node* all_read_ = nullptr;
  Node* finish_ = nullptr;
};

}  // namespace

absl::StatusOr<Graph> MakeFallbackGraph(const EmbeddedCluster& embedded,
                                        std::span<const int> aliases) {
  return FallbackBuilder(embedded, aliases).Build();
}

}  // namespace frit
