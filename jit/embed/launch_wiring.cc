#include "jit/embed/launch_wiring.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "jit/embed/embedded_node.h"
#include "runtime/base/status.h"
#include "runtime/exec/control_flow.h"

namespace frit {
namespace {

using Kind = EmbeddedInput::Kind;

bool IsAlwaysReady(const Node& node) {
  return node.control_inputs.empty() && (node.op == kArgOp || node.op == "Placeholder" ||
                                         node.op == "Const" || node.op == "VarHandleOp");
}

// Builds the embedded form of one launch node beside the ordinary one.
class LaunchWirer {
 public:
  LaunchWirer(Graph& graph, const VariableSurvey& survey,
              const absl::flat_hash_set<std::string>& fed, Node& launch, std::string name)
      : graph_(graph), survey_(survey), fed_(fed), launch_(launch), name_(std::move(name)) {}

  absl::StatusOr<Node*> Wire(const Cluster& cluster) {
    const std::vector<DType> types = launch_.def->InputTypes(launch_);
    const int first_variable = cluster.num_constants + cluster.num_arguments;
    const bool writes_any = std::ranges::count(cluster.writes_resource, true) > 0;
    std::vector<EmbeddedInput> described(types.size());
    std::vector<Output> inputs = launch_.inputs;
    for (int i = 0; i < first_variable; ++i) {
      const bool is_weight = i >= cluster.num_constants && IsWeight(inputs[i]);
      described[i] = {is_weight ? Kind::kWeight : Kind::kValue, types[i]};
    }
    for (int i = first_variable; i < std::ssize(types); ++i) {
      const Output handle = inputs[i];
      const VariableFacts* facts = survey_.Find(handle);
      if (facts == nullptr)
        return Unimplemented("cannot follow the handle '", handle.ToString(), "'");
      // A variable that is read after a write may be the written one, under another handle.
      const bool needs_lock =
          cluster.writes_resource[i - first_variable] || (writes_any && facts->follows_a_write);
      described[i] = {KindOf(*facts, needs_lock), facts->dtype, facts->user, facts->user_op};
      if (described[i].IsLocked()) {
        inputs.push_back(AddGated(name_ + "/is_initialized", "VarIsInitializedOp", handle, {}));
      } else {
        inputs[i] = AddGated(facts->read.empty() ? name_ + "/read" : facts->read, "ReadVariableOp",
                             handle, {{"dtype", facts->dtype}});
      }
    }
    Node* node = Add(name_, kLaunchOp, std::move(inputs),
                     EncodeEmbeddedLaunch(std::move(launch_.attrs), described));
    node->control_inputs = launch_.control_inputs;
    return node;
  }

 private:
  static Kind KindOf(const VariableFacts& facts, bool needs_lock) {
    if (needs_lock) return Kind::kVariable;
    if (facts.is_gathered) return Kind::kGathered;
    return facts.is_written ? Kind::kValue : Kind::kWeight;
  }

  // First-generation variables do not count: their writers overwrite a buffer that others hold.
  bool IsWeight(Output value) const {
    const Node* node = value.node;
    while (!fed_.contains(node->name) && (node->op == "Identity" || node->op == "Enter")) {
      node = node->inputs[0].node;
    }
    if (fed_.contains(node->name)) return false;
    if (node->op != "ReadVariableOp" || node->inputs.empty()) return node->op == "Const";
    const VariableFacts* facts = survey_.Find(node->inputs[0]);
    return facts != nullptr && !facts->is_written;
  }

  Node* Add(std::string name, std::string op, std::vector<Output> inputs, AttrMap attrs) {
    Node* node =
        graph_.AddNode(std::move(name), std::move(op), std::move(inputs), std::move(attrs));
    node->device = launch_.device;
    return node;
  }

  // An op that stands for one inside the cluster, and so must not run any earlier than the launch.
  Output AddGated(std::string name, std::string op, Output handle, AttrMap attrs) {
    if (gate_ == nullptr) gate_ = AddGate();
    Node* node = Add(std::move(name), std::move(op), {handle}, std::move(attrs));
    if (!gate_->control_inputs.empty()) node->control_inputs = {gate_};
    return {node, 0};
  }

  Node* AddGate() {
    const std::vector<DType> types = launch_.def->InputTypes(launch_);
    Node* gate = Add(name_ + "/ready", "NoOp", {}, {});
    gate->control_inputs = launch_.control_inputs;
    absl::flat_hash_set<const Node*> seen(gate->control_inputs.begin(), gate->control_inputs.end());
    for (size_t i = 0; i < types.size(); ++i) {
      Node* source = launch_.inputs[i].node;
      if (IsAlwaysReady(*source)) continue;
      // A control edge from a Switch is live on either branch.
      if (ControlOpOf(*source) == ControlOp::kSwitch) {
        source = Add(name_ + "/branch", "Identity", {launch_.inputs[i]}, {{"T", types[i]}});
      }
      if (seen.insert(source).second) gate->control_inputs.push_back(source);
    }
    return gate;
  }

  Graph& graph_;
  const VariableSurvey& survey_;
  const absl::flat_hash_set<std::string>& fed_;
  Node& launch_;
  const std::string name_;
  Node* gate_ = nullptr;
};

void ReplaceNodes(Graph& graph, const absl::flat_hash_map<const Node*, Node*>& replacements) {
  const auto replace = [&](Node*& node) {
    if (const auto found = replacements.find(node); found != replacements.end()) {
      node = found->second;
    }
  };
  std::vector<bool> removed(graph.size());
  for (Node* node : graph.nodes()) {
    for (Output& input : node->inputs) replace(input.node);
    for (Node*& control : node->control_inputs) replace(control);
    removed[node->id] = replacements.contains(node);
  }
  graph.RemoveNodes(removed);
}

}  // namespace

absl::Status EmbedLaunches(Graph& graph, const OpRegistry& registry, const VariableSurvey& survey,
                           const absl::flat_hash_set<std::string>& fed, const std::string& suffix) {
  absl::flat_hash_map<const Node*, Node*> replacements;
  for (int id = 0, size = graph.size(); id < size; ++id) {
    Node& launch = *graph.nodes()[id];
    if (launch.op != kLaunchOp) continue;
    FRIT_ASSIGN_OR_RETURN(const Cluster cluster, DecodeLaunch(launch, registry));
    FRIT_ASSIGN_OR_RETURN(
        replacements[&launch],
        LaunchWirer(graph, survey, fed, launch, launch.name + suffix).Wire(cluster));
  }
  ReplaceNodes(graph, replacements);
  return absl::OkStatus();
}

}  // namespace frit
