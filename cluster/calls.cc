#include "cluster/calls.h"

#include <algorithm>
#include <utility>

#include "cluster/constant_operands.h"
#include "cluster/input_uses.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

void AddFunctionsOf(const AttrMap& attrs, std::vector<FunctionRef>& functions) {
  for (const auto& [name, value] : attrs) {
    if (const auto* function = std::get_if<FunctionRef>(&value)) functions.push_back(*function);
    if (const auto* list = std::get_if<std::vector<FunctionRef>>(&value)) {
      functions.insert(functions.end(), list->begin(), list->end());
    }
  }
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
        return Unimplemented("which way it goes, or a shape in it, depends on ", node->Describe());
      }
      raise(*node, InputUse::kConstant);
    }
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (IsVariableInput(*node, i)) raise(*OriginOfHandle(node->inputs[i]).node, UseOf(*node, i));
    }
  }
  return absl::OkStatus();
}

absl::Status AddUsesOfLoop(const Node& loop, const CompilableBody& body_of,
                           std::vector<InputUse>& uses) {
  FRIT_ASSIGN_OR_RETURN(const FunctionBody condition, body_of(loop.attr<FunctionRef>("cond")));
  FRIT_ASSIGN_OR_RETURN(const FunctionBody body, body_of(loop.attr<FunctionRef>("body")));
  if (condition.results.size() != 1 || body.results.size() != uses.size()) {
    return InvalidArgument("its functions do not fit it");
  }
  FRIT_RETURN_IF_ERROR(AddUses(condition, condition.results[0]->inputs, uses));
  // What one turn needs to know, the turn before it must be able to work out.
  for (std::vector<InputUse> before; std::exchange(before, uses) != uses;) {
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
  }
  return absl::OkStatus();
}

absl::Status AddUsesOfBranches(const Node& call, const CompilableBody& body_of,
                               std::vector<InputUse>& uses) {
  uses[0] = InputUse::kConstant;
  std::vector<FunctionRef> branches;
  AddFunctionsOf(call.attrs, branches);
  for (const FunctionRef& branch : branches) {
    FRIT_ASSIGN_OR_RETURN(const FunctionBody body, body_of(branch));
    FRIT_RETURN_IF_ERROR(AddUses(body, {}, std::span(uses).subspan(1)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<InputUse>> AnalyzeCall(const Node& call, const CompilableBody& body_of) {
  std::vector<InputUse> uses;
  // In a function that compiles, a handle can only be a variable's.
  for (const DType type : call.def->InputTypes(call)) {
    uses.push_back(type == DType::kResource ? InputUse::kReadsVariable : InputUse::kValue);
  }
  FRIT_RETURN_IF_ERROR(IsLoop(call) ? AddUsesOfLoop(call, body_of, uses)
                                    : AddUsesOfBranches(call, body_of, uses));
  return uses;
}

std::shared_ptr<const FunctionLibrary> ReachableFunctions(const Graph& graph,
                                                          const FunctionLibrary* library) {
  std::vector<FunctionRef> pending;
  for (const Node* node : graph.nodes()) AddFunctionsOf(node->attrs, pending);
  if (pending.empty() || library == nullptr) return nullptr;
  auto reachable = std::make_shared<FunctionLibrary>();
  while (!pending.empty()) {
    const FunctionRef reference = std::move(pending.back());
    pending.pop_back();
    if (reference.attrs != nullptr) AddFunctionsOf(*reference.attrs, pending);
    const FunctionDef* function = library->Find(reference.name);
    if (function == nullptr || reachable->Find(reference.name) != nullptr) continue;
    reachable->Add(*function);
    for (const FunctionNode& node : function->nodes) {
      pending.push_back({node.op});
      AddFunctionsOf(node.attrs, pending);
    }
  }
  return reachable;
}

}  // namespace frit
