#include "codegen/lowering/control_flow.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lowering/call_state.h"
#include "codegen/lowering/list_ops.h"
#include "codegen/lowering/loops.h"
#include "codegen/lowering/trace.h"
#include "codegen/ops/prepare.h"
#include "runtime/base/status.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace ops {
namespace {

OperandList CallBranch(OpContext& op, const FunctionRef& branch, const OpRegistry& registry) {
  return LoweredCallee(op, branch, registry)
      .Call(op.operands().subspan(1), op.node().output_types.size());
}

// Each branch's outcome is its results, and then the call's variables.
OperandList AddBranches(Trace& trace, Value selector, Structure::Statement statement,
                        std::span<const OperandList> outcomes) {
  OperandList merged = outcomes[0];
  std::vector<size_t> differing;
  Values models;
  for (size_t i = 0; i < merged.size(); ++i) {
    const auto agrees = [&](const OperandList& outcome) { return AreSame(outcome[i], merged[i]); };
    if (std::ranges::all_of(outcomes, agrees)) continue;
    differing.push_back(i);
    for (size_t branch = 0; branch < outcomes.size(); ++branch) {
      const Operand result = Passable(trace, outcomes[branch][i]);
      merged[i] = branch == 0 ? result : EitherOf(merged[i], result);
      for (const Value value : Components(result))
        statement.regions[branch].results.push_back(value.get());
    }
    std::ranges::copy(Components(merged[i]), std::back_inserter(models));
  }
  const Values outputs = trace.Add(std::move(statement), std::array{selector}, TypesOf(models));
  std::span<const Value> rest = outputs;
  for (const size_t i : differing) merged[i] = WithComponents(merged[i], rest);
  return merged;
}

// A selector that is out of range takes the last branch.
OperandList LowerBranches(OpContext& op, Value selector, std::span<const FunctionRef> branches,
                          const OpRegistry& registry) {
  if (const std::optional<Tensor> known = KnownValue(selector)) {
    const int64_t index = known->IntegerAt(0);
    const bool is_in_range = index >= 0 && index < std::ssize(branches);
    return CallBranch(op, is_in_range ? branches[index] : branches.back(), registry);
  }
  if (branches.size() == 1) return CallBranch(op, branches[0], registry);
  Trace& trace = TraceOf(op);
  const CallVariables variables(op.operands());
  OperandList before(op.node().output_types.size());
  variables.AppendTo(before);
  Structure::Statement statement{.op = Command::Op::kSelect};
  std::vector<OperandList> outcomes;
  for (const FunctionRef& branch : branches) {
    variables.Restore();
    trace.Open();
    OperandList& outcome = outcomes.emplace_back(CallBranch(op, branch, registry));
    variables.AppendTo(outcome);
    for (size_t i = 0; i < outcome.size(); ++i) {
      if (outcome[i].list != nullptr) outcome[i] = Passable(trace, outcome[i]);
      if (outcome[i].value && before[i].value)
        trace.AddSuccession(outcome[i].value, before[i].value);
    }
    statement.regions.push_back(trace.Close({}));
  }
  OperandList merged = AddBranches(trace, selector, std::move(statement), outcomes);
  variables.TakeFrom(merged);
  return merged;
}

OperandList LowerIf(OpContext& op, const OpRegistry& registry) {
  const std::array branches = {op.node().attr<FunctionRef>("else_branch"),
                               op.node().attr<FunctionRef>("then_branch")};
  return LowerBranches(op, Truth(op.operand(0)), branches, registry);
}

OperandList LowerCase(OpContext& op, const OpRegistry& registry) {
  const auto& branches = op.node().attr<std::vector<FunctionRef>>("branches");
  Require(!branches.empty(), "it has no branches");
  return LowerBranches(op, op.scalar(0), branches, registry);
}

bool HasPreparedVersion(const Node& node, const OpRegistry& registry) {
  return node.def != nullptr && registry.Find(kPreparedPrefix + node.op) != nullptr;
}

}  // namespace
}  // namespace ops

absl::StatusOr<FunctionBody> PrepareCompiledFunction(
    const FunctionRef& function, const std::shared_ptr<const FunctionLibrary>& library,
    const OpRegistry& registry) {
  FRIT_ASSIGN_OR_RETURN(FunctionBody body, PrepareFunction(function, library, registry));
  for (Node* node : body.graph.nodes()) {
    if (ops::HasPreparedVersion(*node, registry)) ops::TakeIndicesAtRunTime(*node);
  }
  FRIT_RETURN_IF_ERROR(ResolveOps(body.graph, registry));
  return body;
}

absl::Status ExposeRandomCounters(Graph& body, const OpRegistry& registry) {
  for (Node* node : std::vector(body.nodes())) {
    if (ops::HasPreparedVersion(*node, registry)) ops::ExposeRandomCounter(body, *node);
  }
  return ResolveOps(body, registry);
}

void AddControlFlowLowerings(OpRegistry& registry) {
  for (const auto& [name, lower] :
       {std::pair{"While", &ops::LowerWhile}, std::pair{"If", &ops::LowerIf},
        std::pair{"Case", &ops::LowerCase}}) {
    for (const char* prefix : {"", "Stateless"}) {
      ops::AttachLowering(
          registry, std::string(prefix) + name,
          [&registry, lower = lower](ops::OpContext& op) { return lower(op, registry); });
    }
  }
  ops::AddListLowerings(registry);
  ops::AddArrayLowerings(registry);
}

}  // namespace frit
