#include "runtime/transforms/subgraph.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/transforms/inline_calls.h"
#include "runtime/transforms/prune.h"
#include "runtime/transforms/unknown_variables.h"

namespace frit {
namespace {

bool NeedsFeed(const Node& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }
bool IsPlaceholder(const Node& node) {
  return NeedsFeed(node) || node.op == "PlaceholderWithDefault";
}

PartialShape DeclaredShape(const Node& node) {
  const auto* shape = node.FindAttr<PartialShape>("shape");
  return IsPlaceholder(node) && shape != nullptr ? *shape : PartialShape();
}

absl::Status NoSuchOutput(const Output& output, size_t count) {
  return InvalidArgument("there is no tensor '", output.ToString(), "': ", output.node->Describe(),
                         " has ", count, " output(s)");
}

absl::StatusOr<std::vector<DType>> OutputTypes(const Node& node, const OpRegistry& registry) {
  const auto* results = node.FindAttr<std::vector<DType>>("Tout");
  if (results != nullptr && IsPartitionedCall(node)) return *results;
  const OpDef* def = registry.Find(node.op);
  if (def == nullptr) return Unimplemented("Frit does not know the op");
  Node completed = node;
  return def->Complete(completed);
}

// For the output of an op that Frit lacks: what its users take it for, or else what the attributes
// that are usual for this say.
DType DeduceType(const Graph& graph, const Output& output, const OpRegistry& registry) {
  for (const Node* user : graph.nodes()) {
    const auto position = std::ranges::find(user->inputs, output) - user->inputs.begin();
    const OpDef* def = position < std::ssize(user->inputs) ? registry.Find(user->op) : nullptr;
    if (def == nullptr) continue;
    Node completed = *user;
    if (def->Complete(completed).ok()) return def->InputTypes(completed)[position];
  }
  for (const char* name : {"output_types", "component_types", "Tout", "dtypes"}) {
    const auto* types = output.node->FindAttr<std::vector<DType>>(name);
    if (types != nullptr && output.index < std::ssize(*types)) return (*types)[output.index];
  }
  return DType::kInvalid;
}

absl::StatusOr<DType> FeedType(const Graph& graph, const Output& output, DType fallback,
                               const OpRegistry& registry) {
  const absl::StatusOr<std::vector<DType>> types = OutputTypes(*output.node, registry);
  if (types.ok()) {
    if (output.index >= std::ssize(*types)) return NoSuchOutput(output, types->size());
    return (*types)[output.index];
  }
  if (fallback == DType::kInvalid) fallback = DeduceType(graph, output, registry);
  if (fallback != DType::kInvalid && !IsPlaceholder(*output.node)) return fallback;
  return Annotate(types.status(), "cannot tell what type to feed to ", output.node->Describe());
}

absl::Status RequireAllFed(const Graph& graph) {
  std::vector<std::string> missing;
  for (const Node* node : graph.nodes()) {
    if (!NeedsFeed(*node)) continue;
    const auto* dtype = node->FindAttr<DType>("dtype");
    missing.push_back(absl::StrCat("'", node->name, "' (",
                                   dtype != nullptr ? DTypeName(*dtype) : "?", " of shape ",
                                   DeclaredShape(*node).ToString(), ")"));
  }
  if (missing.empty()) return absl::OkStatus();
  return InvalidArgument("you must feed a value for the placeholder",
                         missing.size() > 1 ? "s " : " ", absl::StrJoin(missing, ", "));
}

// Adds the unresolved nodes to `report`, and the functions that the others run to `functions`.
void CollectUnresolved(const Graph& graph, std::vector<FunctionRef>& functions, Graph& report) {
  for (const Node* node : graph.nodes()) {
    if (node->def == nullptr) {
      report.AddNode(node->name, node->op)->unresolved_reason = node->unresolved_reason;
      continue;
    }
    AddFunctionsOf(node->attrs, functions);
  }
}

// Looks into branches and loops too, so that the user need not find their ops one run at a time.
absl::Status ListUnsupportedOps(const Graph& graph, const OpRegistry& registry) {
  Graph report;
  std::vector<FunctionRef> pending;
  absl::flat_hash_set<std::string> seen;
  CollectUnresolved(graph, pending, report);
  while (!pending.empty()) {
    const FunctionRef function = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(function.name).second) continue;
    const absl::StatusOr<FunctionBody> body = PrepareFunction(function, graph.library, registry);
    if (body.ok()) CollectUnresolved(body->graph, pending, report);
  }
  return RequireAllResolved(report);
}

class Extractor {
 public:
  Extractor(const Graph& source, const SubgraphRequest& request, const OpRegistry& registry)
      : source_(source), request_(request), registry_(registry) {}

  absl::StatusOr<Subgraph> Run() && {
    FRIT_RETURN_IF_ERROR(FindEndpoints());
    FRIT_ASSIGN_OR_RETURN(const std::vector<bool> needed, FindNeededNodes());
    Graph& graph = result_.graph = source_.ClonePart(needed);
    AddArguments();
    for (const Node* node : source_.nodes()) {
      if (needed[node->id]) RedirectFedInputs(*node, *graph.FindNode(node->name));
    }
    AddResults();

    std::vector<Node*> roots = arguments_;
    roots.insert(roots.end(), results_.begin(), results_.end());
    InlineOptions options;
    for (const Node* target : targets_) {
      roots.push_back(graph.FindNode(target->name));
      options.keep.push_back(target->name);
    }
    FRIT_RETURN_IF_ERROR(InlineCalls(graph, registry_, options));
    if (request_.is_upkeep) FRIT_RETURN_IF_ERROR(SkipVariablesOfUnknownTypes(graph));
    PruneToRoots(graph, roots);
    FRIT_RETURN_IF_ERROR(RequireAllFed(graph));
    FRIT_RETURN_IF_ERROR(SetResultTypes());
    FRIT_RETURN_IF_ERROR(ResolveOps(graph, registry_));
    if (!RequireAllResolved(graph).ok()) return ListUnsupportedOps(graph, registry_);
    return std::move(result_);
  }

 private:
  absl::Status FindEndpoints() {
    for (const Feed& feed : request_.feeds) {
      FRIT_RETURN_IF_ERROR(Annotate(AddFeed(feed), "cannot feed '", feed.tensor, "'"));
    }
    for (const std::string& name : request_.fetches) {
      const absl::StatusOr<Output> output = source_.FindOutput(name);
      if (!output.ok()) return Annotate(output.status(), "cannot fetch '", name, "'");
      fetches_.push_back(*output);
    }
    for (const std::string& name : request_.targets) {
      const absl::StatusOr<Node*> node = source_.RequireNode(name);
      if (!node.ok()) return Annotate(node.status(), "cannot run '", name, "'");
      if (!IsFedPlaceholder(*node)) targets_.push_back(*node);
    }
    return absl::OkStatus();
  }

  absl::Status AddFeed(const Feed& feed) {
    FRIT_ASSIGN_OR_RETURN(const Output output, source_.FindOutput(feed.tensor));
    if (!feed_index_.emplace(output, feeds_.size()).second)
      return InvalidArgument("it is fed twice");
    FRIT_ASSIGN_OR_RETURN(const DType dtype,
                          FeedType(source_, output, feed.fallback_dtype, registry_));
    feeds_.push_back(output);
    result_.feeds.push_back({dtype, DeclaredShape(*output.node)});
    return absl::OkStatus();
  }

  // Feeding a placeholder replaces the node. Any other node still runs for those that wait for it.
  bool IsFedPlaceholder(Node* node) const {
    return IsPlaceholder(*node) && feed_index_.contains(Output{node, 0});
  }

  absl::StatusOr<std::vector<bool>> FindNeededNodes() const {
    std::vector<bool> needed(source_.size());
    std::vector<Node*> pending = targets_;
    const auto need_tensors = [&](const std::vector<Output>& tensors) {
      for (const Output& tensor : tensors) {
        if (feed_index_.contains(tensor)) continue;
        if (IsFedPlaceholder(tensor.node)) return NoSuchOutput(tensor, 1);
        pending.push_back(tensor.node);
      }
      return absl::OkStatus();
    };
    FRIT_RETURN_IF_ERROR(need_tensors(fetches_));
    while (!pending.empty()) {
      Node* node = pending.back();
      pending.pop_back();
      if (needed[node->id] || IsFedPlaceholder(node)) continue;
      needed[node->id] = true;
      FRIT_RETURN_IF_ERROR(need_tensors(node->inputs));
      pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
    }
    return needed;
  }

  void AddArguments() {
    for (size_t i = 0; i < feeds_.size(); ++i) {
      const StaticValue& declared = result_.feeds[i];
      arguments_.push_back(result_.graph.AddNode(feeds_[i].node->name, kArgOp, {},
                                                 {{"T", declared.dtype},
                                                  {"index", static_cast<int64_t>(i)},
                                                  {kArgShapeAttr, declared.shape}}));
    }
  }

  Output Translate(const Output& output) const {
    const auto fed = feed_index_.find(output);
    if (fed != feed_index_.end()) return {arguments_[fed->second], 0};
    return {result_.graph.FindNode(output.node->name), output.index};
  }

  void RedirectFedInputs(const Node& original, Node& copy) const {
    for (size_t i = 0; i < copy.inputs.size(); ++i) {
      if (feed_index_.contains(original.inputs[i])) copy.inputs[i] = Translate(original.inputs[i]);
    }
    for (size_t i = 0; i < copy.control_inputs.size(); ++i) {
      Node* input = original.control_inputs[i];
      if (IsFedPlaceholder(input)) copy.control_inputs[i] = Translate({input, 0}).node;
    }
    if (const auto* dtype = original.FindAttr<DType>("dtype");
        dtype != nullptr && original.op == "PlaceholderWithDefault") {
      copy.Become("Identity", {{"T", *dtype}});
    }
  }

  void AddResults() {
    for (const Output& fetch : fetches_) {
      results_.push_back(result_.graph.AddNode(absl::StrCat(fetch.node->name, "/_fetch"), kRetvalOp,
                                               {Translate(fetch)},
                                               {{"index", std::ssize(results_)}}));
    }
  }

  // A result whose producer does not resolve gets any type: the producer is reported instead.
  absl::Status SetResultTypes() {
    for (Node* result : results_) {
      const Output& value = result->inputs[0];
      const absl::StatusOr<std::vector<DType>> types = OutputTypes(*value.node, registry_);
      if (types.ok() && value.index >= std::ssize(*types))
        return NoSuchOutput(value, types->size());
      result->attrs["T"] = types.ok() ? (*types)[value.index] : DType::kFloat32;
    }
    return absl::OkStatus();
  }

  const Graph& source_;
  const SubgraphRequest& request_;
  const OpRegistry& registry_;
  // In the source graph.
  std::vector<Output> feeds_;
  absl::flat_hash_map<Output, size_t> feed_index_;
  std::vector<Output> fetches_;
  std::vector<Node*> targets_;
  // In the result.
  std::vector<Node*> arguments_;
  std::vector<Node*> results_;
  Subgraph result_;
};

}  // namespace

absl::StatusOr<Subgraph> ExtractSubgraph(const Graph& graph, const SubgraphRequest& request,
                                         const OpRegistry& registry) {
  return Extractor(graph, request, registry).Run();
}

}  // namespace frit
