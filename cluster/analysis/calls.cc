#include "cluster/analysis/calls.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "cluster/analysis/constant_operands.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/analysis/polling.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

class NestMeasure {
 public:
  explicit NestMeasure(const FunctionLibrary& library) : library_(library) {}

  // Of the functions that a node has as its op or in its attributes. Those that are inlined count
  // only for what they hold.
  absl::StatusOr<int> CountBodies(const std::string& op, const AttrMap& attrs, int depth) {
    const bool is_inlined = op.ends_with("PartitionedCall");
    std::vector<FunctionRef> functions;
    AddFunctionsOf(attrs, functions);
    const bool is_named = library_.Find(op) != nullptr;
    if (is_named && !functions.empty()) return TakesFunctions();
    int64_t count = is_inlined ? 0 : std::ssize(functions);
    if (is_named) functions.push_back({op});
    for (const FunctionRef& function : functions) {
      std::vector<FunctionRef> passed;
      if (function.attrs != nullptr) AddFunctionsOf(*function.attrs, passed);
      if (!passed.empty()) return TakesFunctions();
      FRIT_ASSIGN_OR_RETURN(const int inside, CountBodiesIn(function.name, depth + 1));
      count += inside;
    }
    if (count > kMaxBodies) return TooLarge();
    return count;
  }

 private:
  static constexpr int kMaxDepth = 64;
  static constexpr int kMaxBodies = 1024;
  static constexpr int kBeingCounted = -1;

  static absl::Status TooLarge() { return Unimplemented("its functions are nested too deeply"); }
  static absl::Status TakesFunctions() { return Unimplemented("it passes functions to functions"); }

  absl::StatusOr<int> CountBodiesIn(const std::string& name, int depth) {
    const FunctionDef* function = library_.Find(name);
    if (function == nullptr) return 0;
    if (depth > kMaxDepth) return TooLarge();
    if (const auto [known, is_new] = counts_.try_emplace(function, kBeingCounted); !is_new) {
      if (known->second == kBeingCounted) return Unimplemented("it is recursive");
      return known->second;
    }
    int count = 0;
    for (const FunctionNode& node : function->nodes) {
      FRIT_ASSIGN_OR_RETURN(const int bodies, CountBodies(node.op, node.attrs, depth));
      count += bodies;
      if (count > kMaxBodies) return TooLarge();
    }
    return counts_[function] = count;
  }

  const FunctionLibrary& library_;
  absl::flat_hash_map<const FunctionDef*, int> counts_;
};

// The functions, and all that they call.
std::vector<const FunctionDef*> Reach(std::vector<FunctionRef> pending,
                                      const FunctionLibrary& library) {
  std::vector<const FunctionDef*> reached;
  absl::flat_hash_set<const FunctionDef*> seen;
  while (!pending.empty()) {
    const FunctionRef reference = std::move(pending.back());
    pending.pop_back();
    if (reference.attrs != nullptr) AddFunctionsOf(*reference.attrs, pending);
    const FunctionDef* function = library.Find(reference.name);
    if (function == nullptr || !seen.insert(function).second) continue;
    reached.push_back(function);
    for (const FunctionNode& node : function->nodes) {
      pending.push_back({node.op});
      AddFunctionsOf(node.attrs, pending);
    }
  }
  return reached;
}

// Raises `uses`, one for each argument, to what the body needs of them when planning also wants
// the values of `wanted`.
absl::Status AddUses(const FunctionBody& body, std::span<const Output> wanted,
                     std::span<InputUse> uses) {
  if (body.arguments.size() != uses.size()) return InvalidArgument("its functions do not fit it");
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, body.graph.TopologicalOrder());
  const absl::flat_hash_set<Output> needed = ValuesNeededToPlan(order, wanted);
  const auto raise = [&](const Node& source, InputUse use) {
    if (source.op != kArgOp) return;
    InputUse& current = uses[source.attr<int64_t>("index")];
    current = std::max(current, use);
  };
  for (Node* node : order) {
    for (int i = 0; i < std::ssize(node->output_types); ++i) {
      if (!needed.contains(Output{node, i})) continue;
      if (!IsPlain(node->output_types[i]) || (node->op != kArgOp && !IsPure(*node))) {
        if (node->op == kArgOp) {
          return Unimplemented("which way it goes, or a shape in it, depends on a ",
                               DTypeName(node->output_types[i]), " that it is given");
        }
        return Unimplemented("which way it goes, or a shape in it, depends on ", node->Describe());
      }
      raise(*node, InputUse::kConstant);
    }
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (IsVariableInput(*node, i)) raise(*OriginOfHandle(node->inputs[i]).node, UseOf(*node, i));
      if (!IsArrayInput(*node, i)) continue;
      const Node& origin = *OriginOfHandle(node->inputs[i]).node;
      if (origin.op == kArgOp) uses[origin.attr<int64_t>("index")] = InputUse::kShapeOnly;
    }
  }
  return absl::OkStatus();
}

using Uses = std::vector<InputUse>;

// In a function that compiles, a handle is a variable's unless it turns out to be an array's.
Uses LeastUses(const Node& call) {
  Uses uses;
  for (const DType type : call.def->InputTypes(call)) {
    uses.push_back(type == DType::kResource ? InputUse::kReadsVariable : InputUse::kValue);
  }
  return uses;
}

// Whether the list has been through an op that may change its length.
bool MayBeResized(Output list) {
  while (list.node->def != nullptr && !list.node->inputs.empty()) {
    const Node& node = *list.node;
    const auto* resized = node.FindAttr<std::vector<int64_t>>(kResizedListsAttr);
    if (node.op == "TensorListPushBack" || node.op == "TensorListPopBack" ||
        HasFlag(node, "resize_if_index_out_of_bounds") ||
        (resized != nullptr && std::ranges::count(*resized, list.index) > 0)) {
      return true;
    }
    if (!PassesHandlesOn(node) && node.op != "TensorListSetItem") break;
    list = node.inputs[list.index];
  }
  return false;
}

void AddResizedLists(const FunctionBody& body, std::vector<int64_t>& resized) {
  for (int64_t i = 0; i < std::ssize(body.results); ++i) {
    const Node& result = *body.results[i];
    if (result.attr<DType>("T") == DType::kVariant && MayBeResized(result.inputs[0])) {
      resized.push_back(i);
    }
  }
}

bool IsInvariant(const FunctionBody& body, size_t position) {
  Output source = body.results[position]->inputs[0];
  while (IsIdentity(*source.node)) source = source.node->inputs[source.index];
  return source.node == body.arguments[position];
}

absl::StatusOr<Uses> UsesOfLoop(const Node& loop, const FunctionBody& condition,
                                const FunctionBody& body, bool is_planned) {
  Uses uses = LeastUses(loop);
  FRIT_RETURN_IF_ERROR(
      AddUses(condition, is_planned ? condition.results[0]->inputs : std::vector<Output>(), uses));
  // What one turn needs to know, the turn before it must be able to work out.
  for (Uses before; std::exchange(before, uses) != uses;) {
    std::vector<Output> wanted;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i] == InputUse::kConstant) wanted.push_back(body.results[i]->inputs[0]);
    }
    FRIT_RETURN_IF_ERROR(AddUses(body, wanted, uses));
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    if (loop.output_types[i] == DType::kResource &&
        OriginOfHandle(body.results[i]->inputs[0]).node != body.arguments[i]) {
      return Unimplemented("it changes a handle from turn to turn");
    }
    if (!is_planned && uses[i] == InputUse::kConstant && !IsInvariant(body, i)) {
      return Unimplemented("a shape in it depends on its input ", i, ", which changes");
    }
  }
  if (const Node* read = is_planned ? nullptr : FindPollingNode(condition, body, uses)) {
    return Unimplemented("it may be waiting for another thread to write what ", read->Describe(),
                         " reads");
  }
  return uses;
}

absl::StatusOr<CallAnalysis> AnalyzeLoop(const Node& loop, const CompilableBody& body_of) {
  FRIT_ASSIGN_OR_RETURN(const FunctionBody condition, body_of(loop.attr<FunctionRef>("cond")));
  FRIT_ASSIGN_OR_RETURN(const FunctionBody body, body_of(loop.attr<FunctionRef>("body")));
  if (condition.results.size() != 1 || body.results.size() != loop.inputs.size()) {
    return InvalidArgument("its functions do not fit it");
  }
  CallAnalysis analysis{UsesOfLoop(loop, condition, body, /*is_planned=*/true),
                        UsesOfLoop(loop, condition, body, /*is_planned=*/false)};
  AddResizedLists(body, analysis.resized_lists);
  return analysis;
}

absl::StatusOr<CallAnalysis> AnalyzeBranches(const Node& call, const CompilableBody& body_of) {
  CallAnalysis analysis;
  Uses uses = LeastUses(call);
  std::vector<FunctionRef> branches;
  AddFunctionsOf(call.attrs, branches);
  for (const FunctionRef& branch : branches) {
    FRIT_ASSIGN_OR_RETURN(const FunctionBody body, body_of(branch));
    FRIT_RETURN_IF_ERROR(AddUses(body, {}, std::span(uses).subspan(1)));
    AddResizedLists(body, analysis.resized_lists);
  }
  analysis.unplanned = uses;
  uses[0] = InputUse::kConstant;
  analysis.planned = std::move(uses);
  return analysis;
}

}  // namespace

absl::StatusOr<CallAnalysis> AnalyzeCall(const Node& call, const CompilableBody& body_of) {
  return IsLoop(call) ? AnalyzeLoop(call, body_of) : AnalyzeBranches(call, body_of);
}

absl::Status CheckNest(const Node& call, const FunctionLibrary* library) {
  if (library == nullptr) return absl::OkStatus();
  return NestMeasure(*library).CountBodies(call.op, call.attrs, 0).status();
}

bool HasOpenShape(const Node& node) {
  if (node.op == "TensorArrayGatherV3") {
    return HasFlag(*OriginOfHandle(node.inputs[0]).node, "dynamic_size");
  }
  return node.op == "TensorListStack" && node.attr<int64_t>("num_elements") < 0 &&
         MayBeResized(node.inputs[0]);
}

std::shared_ptr<const FunctionLibrary> ReachableFunctions(const Graph& graph,
                                                          const FunctionLibrary* library) {
  std::vector<FunctionRef> roots;
  for (const Node* node : graph.nodes()) AddFunctionsOf(node->attrs, roots);
  if (roots.empty() || library == nullptr) return nullptr;
  auto reachable = std::make_shared<FunctionLibrary>();
  for (const FunctionDef* function : Reach(std::move(roots), *library)) reachable->Add(*function);
  return reachable;
}

bool HoldsLoop(const Node& node, const FunctionLibrary* library) {
  if (!IsCall(node) || IsLoop(node) || library == nullptr) return IsLoop(node);
  std::vector<FunctionRef> roots;
  AddFunctionsOf(node.attrs, roots);
  return std::ranges::any_of(Reach(std::move(roots), *library), [](const FunctionDef* function) {
    return std::ranges::any_of(function->nodes, [](const FunctionNode& inner) {
      return inner.op == "While" || inner.op == "StatelessWhile";
    });
  });
}

}  // namespace frit
