#include "runtime/transforms/inline_calls.h"

#include "absl/container/flat_hash_set.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/transforms/callee.h"
#include "runtime/transforms/prune.h"

namespace frit {
namespace {

constexpr const char* kMustCompileAttr = "_XlaMustCompile";
constexpr const char* kInheritedAttrs[] = {"_XlaCompile", "_XlaScope", kMustCompileAttr,
                                           "_xla_outside_compilation"};

struct CallSite {
  Node* call;
  const Callee* callee;
  bool under_control_flow;
  bool is_kept = false;
};

// Copies one body into the graph. Edges from the call itself are redirected later.
class Expansion {
 public:
  Expansion(Graph& graph, const CallSite& site)
      : graph_(graph),
        site_(site),
        call_(*site.call),
        callee_(*site.callee),
        copies_(callee_.order.size()),
        gated_(callee_.order.size()) {
    InheritFrom(call_.attrs);
    InheritFrom(callee_.def->attrs);
  }

  // Adds the body's own calls to `pending`, and returns what replaces the call's outputs.
  std::vector<Output> Run(std::vector<CallSite>& pending) {
    AddGate();
    CopyNodes(pending);
    for (const Node* node : callee_.order) {
      if (copies_[node->id] != nullptr) Connect(*node, *copies_[node->id]);
    }
    return site_.is_kept && !callee_.body.results.empty() ? BecomeIdentityN() : BecomeNoOp();
  }

 private:
  void InheritFrom(const AttrMap& attrs) {
    for (const char* name : kInheritedAttrs) {
      if (const auto found = attrs.find(name); found != attrs.end()) inherited_.insert(*found);
    }
    // Nothing inside a region that must be compiled can opt out, so only `true` is handed down.
    if (const auto found = inherited_.find(kMustCompileAttr); found != inherited_.end()) {
      const bool* must = std::get_if<bool>(&found->second);
      if (must == nullptr || !*must) inherited_.erase(found);
    }
  }

  void Inherit(Node& node) const {
    if (inherited_.contains(kMustCompileAttr)) node.attrs.erase(kMustCompileAttr);
    node.attrs.insert(inherited_.begin(), inherited_.end());
    if (node.device.empty()) node.device = call_.device;
  }

  Node* Add(absl::string_view name, std::string op, std::vector<Output> inputs, AttrMap attrs) {
    Node* node = graph_.AddNode(absl::StrCat(call_.name, "/", name), std::move(op),
                                std::move(inputs), std::move(attrs));
    Inherit(*node);
    return node;
  }

  // `boundary` is the _Arg or _Retval that `value` stands for.
  Node* AddIdentity(const Node& boundary, Output value) {
    return Add(boundary.name, "Identity", {value}, {{"T", boundary.attr<DType>("T")}});
  }

  // The gate is what the body waits for. Under control flow that includes the arguments, because
  // the body must be dead when any of them is, and must run in their frame.
  void AddGate() {
    std::vector<Node*> waits = call_.control_inputs;
    if (site_.under_control_flow) {
      for (size_t i = 0; i < call_.inputs.size(); ++i) {
        waits.push_back(AddIdentity(*callee_.body.arguments[i], call_.inputs[i]));
      }
    }
    if (waits.size() == 1) gate_ = waits[0];
    if (waits.size() <= 1) return;
    gate_ = Add("begin", "NoOp", {}, {});
    gate_->control_inputs = std::move(waits);
  }

  void CopyNodes(std::vector<CallSite>& pending) {
    for (const Node* node : callee_.order) {
      if (IsBoundary(*node)) continue;
      Node* copy = copies_[node->id] = Add(node->name, node->op, {}, node->attrs);
      if (!node->device.empty()) copy->device = node->device;
      copy->other_fields = node->other_fields;
      // Each call's loops are frames of their own.
      if (const auto* frame = copy->FindAttr<std::string>("frame_name")) {
        copy->attrs["frame_name"] = absl::StrCat(call_.name, "/", *frame);
      }
      if (const Callee* nested = callee_.nested[node->id]) {
        pending.push_back(
            {copy, nested, site_.under_control_flow || callee_.under_control_flow[node->id]});
      }
    }
  }

  bool IsArgument(const Node& node) const { return node.id < std::ssize(callee_.body.arguments); }
  bool IsBoundary(const Node& node) const {
    return IsArgument(node) ||
           node.id >= std::ssize(callee_.order) - std::ssize(callee_.body.results);
  }

  Output Translate(const Output& output) const {
    if (IsArgument(*output.node)) return call_.inputs[output.node->id];
    return {copies_[output.node->id], output.index};
  }

  void Connect(const Node& node, Node& copy) {
    bool follows_gate = false;
    for (const Output& input : node.inputs) {
      copy.inputs.push_back(Translate(input));
      follows_gate = follows_gate || gated_[input.node->id];
    }
    for (Node* input : node.control_inputs) {
      copy.control_inputs.push_back(IsArgument(*input) ? AddIdentity(*input, Translate({input, 0}))
                                                       : copies_[input->id]);
      follows_gate = follows_gate || gated_[input->id];
    }
    // Parts of a nested call's body may start before its arguments are ready.
    if (callee_.nested[node.id] != nullptr) follows_gate = false;
    const bool needs_gate = gate_ != nullptr && (node.op != "Const" || site_.under_control_flow);
    if (needs_gate && !follows_gate) copy.control_inputs.push_back(gate_);
    gated_[node.id] = needs_gate || follows_gate;
  }

  void BecomeJoin(std::string op, std::vector<Output> inputs, AttrMap attrs) {
    call_.Become(std::move(op), std::move(attrs));
    Inherit(call_);
    call_.inputs = std::move(inputs);
    call_.control_inputs.clear();
    if (gate_ != nullptr) call_.control_inputs.push_back(gate_);
    for (const Node* effect : callee_.effects) call_.control_inputs.push_back(copies_[effect->id]);
  }

  std::vector<Output> BecomeIdentityN() {
    std::vector<Output> values;
    std::vector<DType> types;
    std::vector<Output> outputs;
    for (const Node* result : callee_.body.results) {
      outputs.push_back({&call_, static_cast<int>(values.size())});
      values.push_back(Translate(result->inputs[0]));
      types.push_back(result->attr<DType>("T"));
    }
    BecomeJoin("IdentityN", std::move(values), {{"T", std::move(types)}});
    return outputs;
  }

  std::vector<Output> BecomeNoOp() {
    std::vector<Output> outputs;
    std::vector<Node*> producers;
    for (const Node* result : callee_.body.results) {
      Output value = Translate(result->inputs[0]);
      producers.push_back(value.node);
      const bool skips_gate = gate_ != nullptr && !gated_[result->inputs[0].node->id];
      if (skips_gate || !callee_.results_follow_effects) {
        value = {AddIdentity(*result, value), 0};
        value.node->control_inputs = {callee_.results_follow_effects ? gate_ : &call_};
      }
      outputs.push_back(value);
    }
    // Functions that are called by name predate control returns, and end with their results.
    if (IsPartitionedCall(call_)) producers.clear();
    BecomeJoin("NoOp", {}, {});
    call_.control_inputs.insert(call_.control_inputs.end(), producers.begin(), producers.end());
    return outputs;
  }

  Graph& graph_;
  const CallSite site_;
  Node& call_;
  const Callee& callee_;
  AttrMap inherited_;
  Node* gate_ = nullptr;
  // By the id of the body's node.
  std::vector<Node*> copies_;
  std::vector<bool> gated_;
};

using Replacements = absl::flat_hash_map<const Node*, std::vector<Output>>;

// A result may be another call's output, so replacements chain. Chains are shortened as they are
// followed.
absl::Status Redirect(const Node& consumer, Output& input, Replacements& replacements) {
  std::vector<Output*> chain;
  for (auto found = replacements.find(input.node); found != replacements.end();
       found = replacements.find(input.node)) {
    if (input.index >= std::ssize(found->second)) {
      return InvalidArgument(consumer.Describe(), " reads '", input.ToString(),
                             "', but that call has ", found->second.size(), " result(s)");
    }
    Output& next = found->second[input.index];
    if (next == input) break;
    chain.push_back(&next);
    input = next;
  }
  for (Output* link : chain) *link = input;
  return absl::OkStatus();
}

absl::Status ExpandCalls(Graph& graph, std::vector<CallSite> pending) {
  Replacements replacements;
  for (size_t next = 0; next < pending.size(); ++next) {
    const CallSite site = pending[next];
    replacements[site.call] = Expansion(graph, site).Run(pending);
  }
  for (Node* node : graph.nodes()) {
    for (Output& input : node->inputs) FRIT_RETURN_IF_ERROR(Redirect(*node, input, replacements));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status InlineCalls(Graph& graph, const OpRegistry& registry, const InlineOptions& options) {
  absl::flat_hash_set<absl::string_view> kept;
  for (const std::string& name : options.keep) kept.insert(SplitTensorName(name).first);
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  const std::vector<bool> under_control_flow = FindNodesUnderControlFlow(order);

  CalleeCache callees(graph.library, registry);
  std::vector<CallSite> sites;
  int64_t added_nodes = 0;
  for (Node* node : order) {
    FRIT_ASSIGN_OR_RETURN(const Callee* const callee, callees.CalledBy(*node));
    if (callee == nullptr) continue;
    if (callee->guessed_outputs && options.leave_calls_with_unknown_ops) continue;
    FRIT_RETURN_IF_ERROR(CheckInlinedSize(added_nodes += callee->inlined_size));
    sites.push_back({node, callee, under_control_flow[node->id], kept.contains(node->name)});
  }
  return ExpandCalls(graph, std::move(sites));
}

absl::StatusOr<FunctionBody> PrepareFunction(const FunctionRef& function,
                                             const std::shared_ptr<const FunctionLibrary>& library,
                                             const OpRegistry& registry) {
  CalleeCache callees(library, registry);
  FRIT_ASSIGN_OR_RETURN(Callee* const callee, callees.Get(function));
  Graph& graph = callee->body.graph;
  std::vector<CallSite> sites;
  for (Node* node : callee->order) {
    if (const Callee* nested = callee->nested[node->id]) {
      sites.push_back({node, nested, callee->under_control_flow[node->id]});
    }
  }
  FRIT_RETURN_IF_ERROR(ExpandCalls(graph, std::move(sites)));
  PruneToRoots(graph, callee->Roots());
  FRIT_RETURN_IF_ERROR(Annotate(ResolveOps(graph, registry), "function '", function.name, "'"));
  return std::move(callee->body);
}

}  // namespace frit
