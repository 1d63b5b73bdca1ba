#include "runtime/transforms/callee.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/transforms/prune.h"

namespace frit {
namespace {

bool BindsAttrs(const FunctionRef& function) {
  return function.attrs && std::ranges::any_of(*function.attrs, [](const auto& attr) {
           return !attr.first.starts_with('_');
         });
}

// Tracks one bit per result, and says no rather than take quadratic time over more than 64.
bool ResultsFollowEffects(const Callee& callee) {
  const std::vector<Node*>& results = callee.body.results;
  if (results.size() > 64) return callee.effects.empty();
  std::vector<uint64_t> feeds(callee.order.size());
  uint64_t all = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    feeds[results[i]->id] = uint64_t{1} << i;
    all |= feeds[results[i]->id];
  }
  for (auto node = callee.order.rbegin(); node != callee.order.rend(); ++node) {
    const uint64_t reached = feeds[(*node)->id];
    for (const Node* input : (*node)->control_inputs) feeds[input->id] |= reached;
    // A nested call may ignore an argument.
    if (callee.nested[(*node)->id] != nullptr) continue;
    for (const Output& input : (*node)->inputs) feeds[input.node->id] |= reached;
  }
  return std::ranges::all_of(callee.effects,
                             [&](Node* effect) { return feeds[effect->id] == all; });
}

}  // namespace

std::vector<bool> FindNodesUnderControlFlow(const std::vector<Node*>& order) {
  std::vector<bool> under(order.size());
  for (const Node* node : order) {
    const std::string& op = node->op;
    bool is_under = op == "Switch" || op == "RefSwitch" || op == "_SwitchN" || op == "Enter" ||
                    op == "RefEnter";
    for (const Output& input : node->inputs) is_under = is_under || under[input.node->id];
    for (const Node* input : node->control_inputs) is_under = is_under || under[input->id];
    under[node->id] = is_under;
  }
  return under;
}

absl::StatusOr<const Callee*> CalleeCache::CalledBy(const Node& node) {
  FunctionRef function;
  if (library_ && library_->Find(node.op) != nullptr) {
    function = {node.op, std::make_shared<AttrMap>(node.attrs)};
  } else if (!IsPartitionedCall(node)) {
    return nullptr;
  } else if (const auto* named = node.FindAttr<FunctionRef>("f")) {
    function = *named;
  } else {
    return InvalidArgument(node.Describe(), " names no function in its attribute 'f'");
  }
  const absl::StatusOr<Callee*> callee = Get(function);
  if (!callee.ok()) {
    return call_stack_.empty() ? Annotate(callee.status(), node.Describe()) : callee.status();
  }
  if (const size_t expected = (*callee)->body.arguments.size(); node.inputs.size() != expected) {
    return InvalidArgument(node.Describe(), " passes ", node.inputs.size(), " argument(s) to '",
                           function.name, "', which takes ", expected);
  }
  return *callee;
}

absl::StatusOr<Callee*> CalleeCache::Get(const FunctionRef& function) {
  const bool is_shared = !BindsAttrs(function);
  if (const auto found = without_attrs_.find(function.name);
      is_shared && found != without_attrs_.end()) {
    return found->second;
  }
  if (const auto again = std::ranges::find(call_stack_, function.name);
      again != call_stack_.end()) {
    return InvalidArgument("function '", function.name,
                           "' is recursive: ", absl::StrJoin(again, call_stack_.end(), " calls "),
                           " calls ", function.name);
  }
  if (std::ssize(call_stack_) >= CurrentLimits().call_depth) {
    return OverLimit(&Limits::call_depth, "calls are nested too deep");
  }
  Callee& callee = callees_.emplace_back();
  FRIT_ASSIGN_OR_RETURN(callee.body, InstantiateFunction(function, library_, registry_));
  instantiated_nodes_ += callee.body.graph.size();
  FRIT_RETURN_IF_ERROR(CheckInlinedSize(instantiated_nodes_));
  callee.def = library_->Find(function.name);

  call_stack_.push_back(function.name);
  const absl::Status analyzed = Analyze(callee);
  call_stack_.pop_back();
  FRIT_RETURN_IF_ERROR(analyzed);
  if (is_shared) without_attrs_[function.name] = &callee;
  return &callee;
}

bool CalleeCache::IsStateful(const Node& node) const {
  if (const FunctionDef* function = library_->Find(node.op)) {
    return function->is_stateful || !function->control_returns.empty();
  }
  if (IsPartitionedCall(node)) return node.op == "StatefulPartitionedCall";
  const OpDef* def = registry_.Find(node.op);
  return def != nullptr && def->is_stateful && node.op != kArgOp && node.op != kRetvalOp;
}

absl::Status CalleeCache::Analyze(Callee& callee) {
  FunctionBody& body = callee.body;
  std::vector<bool> is_control_return(body.graph.size());
  for (const Node* node : body.control_returns) is_control_return[node->id] = true;
  for (Node* node : body.graph.nodes()) {
    if (is_control_return[node->id] || IsStateful(*node)) callee.effects.push_back(node);
  }
  PruneToRoots(body.graph, callee.Roots());

  absl::StatusOr<std::vector<Node*>> order = body.graph.TopologicalOrder();
  if (!order.ok()) return Annotate(order.status(), "function '", callee.def->name, "'");
  callee.order = *std::move(order);
  callee.under_control_flow = FindNodesUnderControlFlow(callee.order);

  callee.inlined_size = body.graph.size() + 1;
  callee.guessed_outputs = body.guessed_outputs;
  for (const Node* node : body.graph.nodes()) {
    FRIT_ASSIGN_OR_RETURN(const Callee* const nested, CalledBy(*node));
    callee.nested.push_back(nested);
    if (nested == nullptr) continue;
    callee.guessed_outputs = callee.guessed_outputs || nested->guessed_outputs;
    callee.inlined_size += nested->inlined_size;
    FRIT_RETURN_IF_ERROR(CheckInlinedSize(callee.inlined_size));
  }
  callee.results_follow_effects = ResultsFollowEffects(callee);
  return absl::OkStatus();
}

std::vector<Node*> Callee::Roots() const {
  std::vector<Node*> roots = effects;
  roots.insert(roots.end(), body.arguments.begin(), body.arguments.end());
  roots.insert(roots.end(), body.results.begin(), body.results.end());
  return roots;
}

absl::Status CheckInlinedSize(int64_t nodes) {
  if (nodes <= CurrentLimits().nodes) return absl::OkStatus();
  return OverLimit(&Limits::nodes, "function calls expand to too many nodes");
}

}  // namespace frit
