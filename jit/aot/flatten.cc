#include "jit/aot/flatten.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/launch_node.h"
#include "jit/session/variables.h"
#include "runtime/base/status.h"
#include "runtime/functions/function_library.h"

namespace frit::aot {
namespace {

using Outputs = std::vector<Output>;

constexpr size_t kMostNodesNamed = 20;

bool IsRefVariable(const Node& node) { return node.op == "VariableV2" || node.op == "Variable"; }

bool GivesVariable(const Node& node) {
  return node.op == "VarHandleOp" || IsRefVariable(node) || IsRandomState(node);
}

bool CanBeLowered(const Node& node) {
  if (node.op == kLaunchOp || node.op == kArgOp || node.op == kRetvalOp || GivesVariable(node)) {
    return true;
  }
  if (node.def->lowering == nullptr || IsCall(node)) return false;
  // What reads a string constant answers for it.
  if (node.op == "Const") return true;
  const auto is_opaque = [](DType type) { return !IsPlain(type) && type != DType::kResource; };
  return std::ranges::none_of(node.output_types, is_opaque) &&
         (std::ranges::count(node.output_types, DType::kResource) > 0 ||
          !node.def->refuse_compilation || !node.def->refuse_compilation(node));
}

absl::Status RefuseHostOps(const Call& call) {
  std::vector<const Node*> refused;
  for (const Node* node : call.graph().nodes()) {
    if (!CanBeLowered(*node)) refused.push_back(node);
  }
  if (refused.empty()) return absl::OkStatus();
  absl::flat_hash_map<std::string, Refusal> reasons;
  for (const Refusal& refusal : call.report().refusals) reasons[refusal.node] = refusal;

  // The many nodes of a lowered loop or conditional would hide the one whose reason gives a cause.
  const auto says_little = [&](const Node* node) {
    return !node->def->make_kernel && !reasons[node->name].holds_up_control_flow;
  };
  if (!std::ranges::all_of(refused, says_little)) std::erase_if(refused, says_little);

  std::string message = "an ahead-of-time build has no host ops, and these nodes need one:";
  for (size_t i = 0; i < std::min(refused.size(), kMostNodesNamed); ++i) {
    const std::string& reason = reasons[refused[i]->name].reason;
    absl::StrAppend(&message, "\n  ", refused[i]->Describe(), reason.empty() ? "" : ": ", reason);
  }
  if (refused.size() > kMostNodesNamed) {
    absl::StrAppend(&message, "\n  and ", refused.size() - kMostNodesNamed, " more");
  }
  return Unimplemented(message, "\nFeed their outputs, or fetch their inputs, to leave them out.");
}

// Adds nodes in an order that the call allows, which lowering then keeps.
class Flattener {
 public:
  Flattener(Session& session, const Call& call)
      : session_(session), registry_(*session.environment().registry) {
    flat_.graph.producer_version = call.graph().producer_version;
    flat_.graph.library = library_;
    flat_.is_planned_for.resize(call.input_types().size());
    feeds_.reserve(call.input_types().size());
    for (const StaticValue& feed : call.input_types()) feeds_.push_back(AddArgument(feed.dtype));
  }

  absl::StatusOr<FlatCall> Run(const Graph& graph) && {
    FRIT_ASSIGN_OR_RETURN(const Outputs results, Inline(graph, feeds_));
    FRIT_RETURN_IF_ERROR(ResolveOps(flat_.graph, registry_));
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Output result = results[i];
      flat_.graph.AddNode(absl::StrCat("_result_", i), kRetvalOp, {result},
                          {{"T", result.node->output_types[result.index]}, {"index", i}});
    }
    FRIT_RETURN_IF_ERROR(ResolveOps(flat_.graph, registry_));
    FRIT_RETURN_IF_ERROR(RequireAllResolved(flat_.graph));
    return std::move(flat_);
  }

 private:
  Output AddArgument(DType type) {
    const int64_t index = argument_count_++;
    return {flat_.graph.AddNode(absl::StrCat("_argument_", index), kArgOp, {},
                                {{"T", type}, {"index", index}})};
  }

  absl::StatusOr<Outputs> Inline(const Graph& graph, const Outputs& arguments) {
    FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
    std::vector<Outputs> outputs(graph.size());
    Outputs results(
        std::ranges::count_if(order, [](const Node* node) { return node->op == kRetvalOp; }));
    for (const Node* node : order) {
      Outputs inputs(node->inputs.size());
      std::ranges::transform(node->inputs, inputs.begin(),
                             [&](Output from) { return outputs[from.node->id][from.index]; });
      if (node->op == kArgOp) {
        outputs[node->id] = {arguments[node->attr<int64_t>("index")]};
      } else if (node->op == kRetvalOp) {
        results[node->attr<int64_t>("index")] = inputs[0];
      } else if (node->op == kLaunchOp) {
        FRIT_ASSIGN_OR_RETURN(outputs[node->id], InlineLaunch(*node, inputs));
      } else if (GivesVariable(*node)) {
        FRIT_ASSIGN_OR_RETURN(outputs[node->id].emplace_back(), AddVariable(*node));
      } else {
        outputs[node->id] = Copy(*node, std::move(inputs));
      }
    }
    return results;
  }

  absl::StatusOr<Outputs> InlineLaunch(const Node& launch, const Outputs& inputs) {
    FRIT_ASSIGN_OR_RETURN(const Cluster cluster, DecodeLaunch(launch, registry_));
    for (Output input : std::span(inputs).first(cluster.num_constants)) {
      while (input.node->op == "Identity") input = input.node->inputs[0];
      const auto feed = std::ranges::find(feeds_, input);
      if (feed != feeds_.end()) flat_.is_planned_for[feed - feeds_.begin()] = true;
    }
    if (cluster.body.library != nullptr) {
      for (const auto& [name, function] : cluster.body.library->functions())
        library_->Add(function);
    }
    return Inline(cluster.body, inputs);
  }

  absl::StatusOr<Output> AddVariable(const Node& node) {
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, OpenVariable(session_, node));
    Output& handle = handles_[variable.get()];
    if (handle.node == nullptr) {
      handle = AddArgument(DType::kResource);
      flat_.variables.push_back({&node, variable});
    }
    if (!IsRefVariable(node)) return handle;
    // Only host ops write through a reference.
    Node* read =
        flat_.graph.AddNode(node.name, "ReadVariableOp", {handle}, {{"dtype", variable->dtype()}});
    KeepInOrder(*read);
    return Output{read};
  }

  Outputs Copy(const Node& node, Outputs inputs) {
    Node* copy = flat_.graph.AddNode(node.name, node.op, std::move(inputs), node.attrs);
    if (node.def->is_stateful || IsCall(node)) KeepInOrder(*copy);
    Outputs outputs(node.output_types.size());
    for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = {copy, i};
    return outputs;
  }

  // So that an executor gives effects the same order as lowering.
  void KeepInOrder(Node& node) {
    if (Node* previous = std::exchange(last_effect_, &node)) node.control_inputs = {previous};
  }

  Session& session_;
  const OpRegistry& registry_;
  const std::shared_ptr<FunctionLibrary> library_ = std::make_shared<FunctionLibrary>();
  FlatCall flat_;
  int64_t argument_count_ = 0;
  Outputs feeds_;
  absl::flat_hash_map<const Variable*, Output> handles_;
  Node* last_effect_ = nullptr;
};

}  // namespace

absl::StatusOr<FlatCall> Flatten(Session& session, const Call& call) {
  FRIT_RETURN_IF_ERROR(RefuseHostOps(call));
  return Flattener(session, call).Run(call.graph());
}

bool IsRandomState(const Node& node) { return node.op == "_FritRandomState"; }

}  // namespace frit::aot
