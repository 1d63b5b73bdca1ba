#include "cluster/raising/raise.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/analysis/placement.h"
#include "cluster/raising/lift.h"
#include "cluster/raising/region.h"
#include "cluster/raising/wrap_call.h"
#include "runtime/base/contractible_dag.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"

namespace frit {
namespace {

bool IsRouting(const Node& node) { return ControlOpOf(node) != ControlOp::kNone; }

std::vector<std::string> KeysOf(const Region& region) {
  if (region.selector_of == nullptr) return {region.key->name};
  std::vector<std::string> keys;
  keys.reserve(region.exits.size());
  for (const Region::Exit& exit : region.exits) keys.push_back(exit.node->name);
  return keys;
}

std::vector<Node*> ComputingNodes(const Region& region) {
  std::vector<Node*> nodes = region.members;
  std::erase_if(nodes, [](const Node* node) { return IsRouting(*node); });
  return nodes;
}

// What the nodes ask of clustering, the call asks too.
void InheritRequests(std::span<Node* const> nodes, Node& call) {
  for (const char* flag : {"_XlaMustCompile", "_XlaCompile"}) {
    const auto agrees = [&](const Node* node) { return HasFlag(*node, flag); };
    const auto abstains = [&](const Node* node) {
      return agrees(node) || node->op == "Const" || node->op == "Identity" || node->op == "NoOp";
    };
    if (std::ranges::any_of(nodes, agrees) && std::ranges::all_of(nodes, abstains)) {
      call.attrs[flag] = true;
    }
  }
  for (const Node* node : nodes) {
    for (const char* name : {"_XlaScope", "_XlaInternalScope"}) {
      if (const auto* scope = node->FindAttr<std::string>(name)) call.attrs.emplace(name, *scope);
    }
  }
  call.device = DeviceOf(nodes);
}

// Raises the innermost regions.
class Round {
 public:
  Round(Graph& graph, const GraphFacts& facts, FunctionLibrary& library, const OpRegistry& registry,
        const ClusterOptions& options, LeftAlone& left_alone, RaisedCalls& calls)
      : graph_(graph),
        facts_(facts),
        library_(library),
        registry_(registry),
        options_(options),
        left_alone_(left_alone),
        calls_(calls),
        deadness_(facts),
        position_(facts.order.size()),
        dag_(graph.size()) {
    for (int i = 0; i < graph.size(); ++i) position_[facts.order[i]->id] = i;
    for (const Node* node : facts.order) {
      for (const Output& input : node->inputs) AddEdge(*input.node, *node);
      for (const Node* control : node->control_inputs) AddEdge(*control, *node);
    }
  }

  // Returns whether there were any.
  bool Run() && {
    std::vector<Region> regions;
    for (const auto find : {FindBranches, FindLoops}) {
      for (Region& region : find(facts_, deadness_)) Consider(std::move(region), regions);
    }
    for (const Region& region : regions) Replace(region);
    RemoveObsoleteNodes(regions);
    return !regions.empty();
  }

 private:
  void AddEdge(const Node& from, const Node& to) {
    if (!IsNextIteration(from)) dag_.AddEdge(position_[from.id], position_[to.id]);
  }

  void Consider(Region region, std::vector<Region>& chosen) {
    const std::vector<std::string> keys = KeysOf(region);
    if (std::ranges::any_of(keys, [&](const auto& key) { return left_alone_.contains(key); })) {
      return;
    }
    if (std::string reason = Obstacle(region); !reason.empty()) {
      left_alone_[keys[0]] = std::move(reason);
      return;
    }
    std::vector<int> vertices;
    vertices.reserve(region.members.size() + region.exits.size());
    for (const Node* member : region.members) vertices.push_back(position_[member->id]);
    for (const Region::Exit& exit : region.exits) vertices.push_back(position_[exit.node->id]);
    if (!dag_.Merge(vertices)) return;
    if (chosen.empty() || !TryJoin(chosen.back(), region)) chosen.push_back(std::move(region));
  }

  bool TryJoin(Region& region, const Region& other) {
    if (region.selector_of == nullptr || other.selector_of == nullptr ||
        region.selector_of->inputs[1] != other.selector_of->inputs[1] ||
        region.functions.size() != other.functions.size() ||
        !deadness_.Coincide(*region.key, {other.key, 0}) ||
        dag_.Reaches(position_[region.key->id], position_[other.key->id]) ||
        dag_.Reaches(position_[other.key->id], position_[region.key->id])) {
      return false;
    }
    dag_.Merge(std::array{position_[region.key->id], position_[other.key->id]});
    JoinBranches(region, other);
    return true;
  }

  // A plain Switch or Enter reads it in any case, and an Identity outside has done so.
  bool TakesReferenceVariable(const Node& node) const {
    if (IsRouting(node) && !node.op.starts_with("Ref")) return false;
    return std::ranges::any_of(node.inputs, [&](Output input) {
      return facts_.references.IsReference(input) && !facts_.references.IsForwardedBy(*input.node);
    });
  }

  std::string Obstacle(const Region& region) const {
    std::optional<Placement> placement = Placement();
    for (const Node* node : region.members) {
      const auto holds = [&](const char* why) {
        return absl::StrCat("it holds ", node->Describe(), ": ", why);
      };
      if (facts_.kept[node->id]) return holds(options_.WhyKept(node->name));
      // Nothing in a loop can be fetched, so there its name is all that has to last.
      if (facts_.fetched[node->id] && region.selector_of != nullptr &&
          !node->output_types.empty() && !(options_.foreign_executor && node->def->is_stateful)) {
        return holds("it is fetched");
      }
      // A launch would read it whichever way it goes, and fail if it has no value yet.
      if (TakesReferenceVariable(*node)) return holds("it takes a reference variable");
      if (IsRouting(*node) || IsCounterHandle(*node)) continue;
      if (node->def->lowering == nullptr) return holds("the op runs only on the host");
      placement = placement->Join(Placement::Of(*node, options_));
      if (!placement) return holds("its device or scope differs from the others'");
    }
    for (const Region::Exit& exit : region.exits) {
      if (facts_.kept[exit.node->id]) return absl::StrCat("'", exit.node->name, "' may be fed");
      if (facts_.fetched[exit.node->id] && region.selector_of != nullptr) {
        return absl::StrCat("the index that '", exit.node->name, "' gives may be fetched");
      }
    }
    return "";
  }

  Node* AddLoop(const Region& region, const std::string& prefix) {
    Outline condition = region.functions[0];
    condition.nodes.push_back(AddScalarTest(*region.key, condition.results[0]));
    condition.results = {{condition.nodes.back(), 0}};
    scaffolding_.push_back(condition.nodes.back());
    const std::vector<DType>& types = region.input_types;
    return graph_.AddNode(
        region.key->name + "/While", prefix + "While", region.inputs,
        {{"T", types},
         {"cond", AddFunction(condition, types, std::array{DType::kBool}, library_)},
         {"body", AddFunction(region.functions[1], types, types, library_)}});
  }

  // Where Switch insists on a scalar, While and If would take any tensor.
  Node* AddScalarTest(const Node& owner, Output value) {
    Node* test = graph_.AddNode(owner.name + "/scalar", "EnsureShape", {value},
                                {{"T", DType::kBool}, {"shape", PartialShape{Shape()}}});
    test->def = registry_.Find(test->op);
    test->output_types = {DType::kBool};
    test->device = owner.device;
    return test;
  }

  Node* AddConditional(const Region& region, const std::string& prefix) {
    std::vector<DType> results;
    results.reserve(region.exits.size());
    for (const Region::Exit& exit : region.exits) results.push_back(exit.node->output_types[0]);
    std::vector<FunctionRef> branches;
    branches.reserve(region.functions.size());
    for (const Outline& branch : region.functions) {
      branches.push_back(AddFunction(branch, region.input_types, results, library_));
    }
    AttrMap attrs = {{"Tin", region.input_types}, {"Tout", std::move(results)}};
    std::vector<Output> inputs = region.inputs;
    inputs.insert(inputs.begin(), region.selector_of->inputs[1]);
    const char* op = region.selector_of->op == "_SwitchN" ? "Case" : "If";
    if (region.selector_of->op == "_SwitchN") {
      attrs["branches"] = std::move(branches);
    } else {
      inputs[0] = {AddScalarTest(*region.key, inputs[0]), 0};
      InheritRequests(ComputingNodes(region), *inputs[0].node);
      if (inputs[0].node->device.empty()) inputs[0].node->device = region.key->device;
      attrs.insert(
          {{"Tcond", DType::kBool}, {"else_branch", branches[0]}, {"then_branch", branches[1]}});
    }
    return graph_.AddNode(absl::StrCat(region.key->name, "/", op), prefix + op, std::move(inputs),
                          std::move(attrs));
  }

  void Replace(const Region& region) {
    const std::vector<Node*> computing = ComputingNodes(region);
    const bool is_stateful =
        std::ranges::any_of(computing, [](const Node* node) { return node->def->is_stateful; });
    const std::string prefix = is_stateful ? "" : "Stateless";
    Node& call =
        region.selector_of == nullptr ? *AddLoop(region, prefix) : *AddConditional(region, prefix);
    call.attrs[kRaisedAttr] = true;
    InheritRequests(computing, call);
    if (call.device.empty()) call.device = region.key->device;
    absl::flat_hash_set<const Node*> seen;
    for (Node* control : region.control_inputs) {
      if (seen.insert(control).second) call.control_inputs.push_back(control);
    }
    Record(region, call);
    for (const auto& [node, output] : region.exits) {
      Forward(*node, "Identity", {{"T", node->output_types[0]}});
      node->inputs = {{&call, output}};
    }
    for (Node* member : region.members) {
      if (!facts_.fetched[member->id]) continue;
      Forward(*member, "NoOp", {});
      member->control_inputs = {&call};
      stand_ins_.insert(member);
    }
  }

  // Empties a node, of which only the name and the requests last.
  static void Forward(Node& node, const char* op, AttrMap attrs) {
    for (const char* name : {"_XlaMustCompile", "_XlaCompile", "_XlaScope", "_XlaInternalScope"}) {
      if (const auto found = node.attrs.find(name); found != node.attrs.end()) attrs.insert(*found);
    }
    node.Become(op, std::move(attrs));
    node.inputs.clear();
    node.control_inputs.clear();
  }

  void Record(const Region& region, const Node& call) {
    RaisedCall record{.keys = KeysOf(region)};
    for (const std::vector<Node*>* nodes : {&region.members, &region.shared}) {
      for (const Node* node : *nodes) {
        const auto inner = calls_.extract(node->name);
        const std::vector<std::string> names =
            inner ? inner.mapped().nodes : std::vector{node->name};
        record.nodes.insert(record.nodes.end(), names.begin(), names.end());
      }
    }
    calls_[call.name] = std::move(record);
  }

  void RemoveObsoleteNodes(std::span<const Region> regions) {
    std::vector<bool> obsolete(graph_.size());
    std::vector<bool> is_shared(graph_.size());
    for (const Node* node : scaffolding_) obsolete[node->id] = true;
    for (const Region& region : regions) {
      for (const Node* node : region.members) obsolete[node->id] = !stand_ins_.contains(node);
      for (const Node* node : region.shared) {
        is_shared[node->id] = !facts_.fetched[node->id] && !facts_.kept[node->id];
      }
    }
    std::vector<bool> is_used(graph_.size());
    const auto use_sources = [&](const Node& node) {
      for (const Output& input : node.inputs) is_used[input.node->id] = true;
      for (const Node* control : node.control_inputs) is_used[control->id] = true;
    };
    for (const Node* node : graph_.nodes()) {
      if (!obsolete[node->id] && !is_shared[node->id]) use_sources(*node);
    }
    for (const Node* node : std::views::reverse(facts_.order)) {
      if (!is_shared[node->id]) continue;
      obsolete[node->id] = !is_used[node->id];
      if (is_used[node->id]) use_sources(*node);
    }
    graph_.RemoveNodes(obsolete);
  }

  Graph& graph_;
  const GraphFacts& facts_;
  FunctionLibrary& library_;
  const OpRegistry& registry_;
  const ClusterOptions& options_;
  LeftAlone& left_alone_;
  RaisedCalls& calls_;
  Deadness deadness_;
  std::vector<int> position_;  // By node id, in the topological order: its vertex in `dag_`.
  ContractibleDag dag_;
  std::vector<const Node*> scaffolding_;  // Added only to be copied into a function.
  absl::flat_hash_set<const Node*> stand_ins_;
};

// The graph is unresolved afterwards.
absl::Status LiftAllCounters(Graph& graph, FunctionLibrary& library, const OpRegistry& registry,
                             const ClusterOptions& options, const LeftAlone& left_alone,
                             RaisedCalls& calls) {
  FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(graph, options));
  for (Node* call : facts.order) {
    if (call->def == nullptr || !IsCall(*call) || facts.kept[call->id] ||
        left_alone.contains(call->name) ||
        (options.foreign_executor && !HasFlag(*call, kRaisedAttr))) {
      continue;
    }
    // Whatever is wrong with the functions is for clustering to report.
    const std::vector<Node*> handles =
        LiftCounters(graph, *call, library, registry, !options.foreign_executor)
            .value_or(std::vector<Node*>());
    if (!handles.empty()) calls.try_emplace(call->name, RaisedCall{{call->name}, {call->name}});
    if (facts.frames.runs_in[call->id] == Frames::kRoot) continue;
    // A node without inputs would be outside the loop that the call is in.
    for (Node* handle : handles) handle->control_inputs = {call->inputs[0].node};
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RaisedCalls> RaiseControlFlow(Graph& graph, FunctionLibrary& library,
                                             const OpRegistry& registry,
                                             const ClusterOptions& options, LeftAlone& left_alone) {
  RaisedCalls calls;
  for (const std::string& name : options.xla_calls) {
    if (left_alone.contains(name)) continue;
    WrapCall(graph, *graph.FindNode(name), library);
    calls[name] = {{name}, {name}};
  }
  if (!calls.empty()) FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  const auto is_merge = [](const Node* node) { return node->op == "Merge"; };
  while (std::ranges::any_of(graph.nodes(), is_merge)) {
    FRIT_ASSIGN_OR_RETURN(const GraphFacts facts, GraphFacts::Gather(graph, options));
    if (!Round(graph, facts, library, registry, options, left_alone, calls).Run()) break;
    FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  }
  FRIT_RETURN_IF_ERROR(LiftAllCounters(graph, library, registry, options, left_alone, calls));
  FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry));
  return calls;
}

}  // namespace frit
