#include "jit/embed/launch_wiring.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cluster/analysis/input_uses.h"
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

// By input, the variables that every run uses, and not only some branch or turn.
std::vector<bool> FindCertainUses(const Cluster& cluster) {
  std::vector<bool> is_certain(cluster.num_inputs());
  for (const Node* node : cluster.body.nodes()) {
    const auto* branches = node->FindAttr<std::vector<FunctionRef>>("branches");
    const bool always_runs = !IsCall(*node) || (branches != nullptr && branches->size() == 1);
    for (int i = 0; always_runs && i < std::ssize(node->inputs); ++i) {
      if (!IsVariableInput(*node, i)) continue;
      const Node& origin = *OriginOfHandle(node->inputs[i]).node;
      if (origin.op == kArgOp) is_certain[origin.attr<int64_t>("index")] = true;
    }
  }
  return is_certain;
}

// Builds the embedded form of one launch node beside the ordinary one.
class LaunchWirer {
 public:
  LaunchWirer(Graph& graph, const VariableSurvey& survey, const WiringOptions& options,
              Node& launch)
      : graph_(graph),
        survey_(survey),
        options_(options),
        launch_(launch),
        name_(launch.name + options.suffix) {}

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
    const std::vector<bool> is_certain = FindCertainUses(cluster);
    std::vector<Node*> reads;
    for (int i = first_variable; i < std::ssize(types); ++i) {
      const Output handle = inputs[i];
      const VariableFacts* facts = survey_.Find(handle);
      if (facts == nullptr)
        return Unimplemented("cannot follow the handle '", handle.ToString(), "'");
      // A variable that is read after a write may be the written one, under another handle.
      const bool needs_lock =
          cluster.writes_resource[i - first_variable] || (writes_any && facts->follows_a_write);
      EmbeddedInput& input =
          described[i] = {KindOf(*facts, needs_lock), facts->dtype, facts->user, facts->user_op,
                          facts->container,           facts->name};
      if (needs_lock && is_certain[i] && CanReadFirst(*facts)) {
        reads.push_back(
            AddGated(facts->read, "ReadVariableOp", handle, {{"dtype", facts->dtype}}).node);
        continue;
      }
      input.is_guarded = input.IsLocked() || !is_certain[i];
      if (!input.is_guarded) {
        inputs[i] = AddGated(facts->read.empty() ? name_ + "/read" : facts->read, "ReadVariableOp",
                             handle, {{"dtype", facts->dtype}});
        continue;
      }
      inputs.push_back(AddGated(name_ + "/is_initialized", "VarIsInitializedOp", handle, {}));
      if (!input.IsLocked()) inputs[i] = AddReadIf(inputs.back(), handle, facts->dtype);
    }

    const bool is_deferred = options_.defers_loops && cluster.has_loop;
    Node* node = Add(name_, kLaunchOp, std::move(inputs),
                     EncodeEmbeddedLaunch(std::move(launch_.attrs), described, is_deferred));
    node->control_inputs = launch_.control_inputs;
    node->control_inputs.insert(node->control_inputs.end(), reads.begin(), reads.end());
    return is_deferred ? AddWaitFor(*node) : node;
  }

 private:
  static Kind KindOf(const VariableFacts& facts, bool needs_lock) {
    if (needs_lock) return Kind::kVariable;
    if (facts.is_gathered) return Kind::kGathered;
    return facts.is_written ? Kind::kValue : Kind::kWeight;
  }

  // A read that the launch only waits for is cheaper than a guard, and fails as the graph would.
  // But TensorFlow drops it unless its name is preserved, and it copies a table that sparse ops
  // use.
  bool CanReadFirst(const VariableFacts& facts) const {
    return facts.is_read_first && !facts.has_sparse_use &&
           options_.preserved.contains(facts.read) && graph_.FindNode(facts.read) == nullptr;
  }

  // First-generation variables do not count: their writers overwrite a buffer that others hold.
  bool IsWeight(Output value) const {
    const Node* node = value.node;
    while (!options_.fed.contains(node->name) && (node->op == "Identity" || node->op == "Enter")) {
      node = node->inputs[0].node;
    }
    if (options_.fed.contains(node->name)) return false;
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

  // The variable's value, or if it has none a scalar that nothing reads.
  Output AddReadIf(Output guard, Output handle, DType dtype) {
    Node* present =
        Add(name_ + "/if_initialized", "Switch", {handle, guard}, {{"T", DType::kResource}});
    Node* absent = Add(name_ + "/if_not", "Switch", {guard, guard}, {{"T", DType::kBool}});
    Node* value = Add(name_ + "/read", "ReadVariableOp", {{present, 1}}, {{"dtype", dtype}});
    Node* filler = Add(name_ + "/filler", "Cast", {{absent, 0}},
                       {{"SrcT", DType::kBool}, {"DstT", dtype}, {"Truncate", false}});
    return {Add(name_ + "/value", "Merge", {{value, 0}, {filler, 0}},
                {{"T", dtype}, {"N", int64_t{2}}}),
            0};
  }

  // A loop of the executor's own, which is what hears that its step has been cancelled.
  Node* AddWaitFor(Node& launch) {
    const AttrMap of_ticket = {{"T", kTicketType}};
    Node* enter = Add(name_ + "/enter", "Enter", {{&launch, 0}},
                      {{"T", kTicketType},
                       {"frame_name", name_},
                       {"is_constant", false},
                       {"parallel_iterations", int64_t{1}}});
    Node* ticket =
        Add(name_ + "/ticket", "Merge", {{enter, 0}}, {{"T", kTicketType}, {"N", int64_t{2}}});
    Node* pending = Add(name_ + "/await", kAwaitOp, {{ticket, 0}}, {});
    Node* test = Add(name_ + "/test", "LoopCond", {{pending, 0}}, {});
    Node* choice = Add(name_ + "/switch", "Switch", {{ticket, 0}, {test, 0}}, of_ticket);
    ticket->inputs.push_back({Add(name_ + "/again", "NextIteration", {{choice, 1}}, of_ticket), 0});
    Node* exit = Add(name_ + "/exit", "Exit", {{choice, 0}}, of_ticket);
    return Add(name_ + "/finish", kFinishOp, {{exit, 0}},
               {{"Tresults", launch.attrs.at("Tdeferred")}});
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
  const WiringOptions& options_;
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

absl::StatusOr<WiredLaunches> EmbedLaunches(Graph& graph, const OpRegistry& registry,
                                            const VariableSurvey& survey,
                                            const WiringOptions& options) {
  WiredLaunches wired;
  absl::flat_hash_map<const Node*, Node*> replacements;
  for (int id = 0, size = graph.size(); id < size; ++id) {
    Node& launch = *graph.nodes()[id];
    if (launch.op != kLaunchOp) continue;
    FRIT_ASSIGN_OR_RETURN(const Cluster cluster, DecodeLaunch(launch, registry));
    FRIT_ASSIGN_OR_RETURN(replacements[&launch],
                          LaunchWirer(graph, survey, options, launch).Wire(cluster));
    wired[launch.name] = replacements[&launch];
  }
  ReplaceNodes(graph, replacements);
  return wired;
}

}  // namespace frit
