#include "codegen/from_tensorflow/control_flow/control_flow.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "codegen/analysis/known_values.h"
#include "codegen/from_tensorflow/control_flow/call_state.h"
#include "codegen/from_tensorflow/lowering/list_ops.h"
#include "codegen/from_tensorflow/ops/prepare.h"
#include "runtime/base/status.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace ops {
namespace {

OperandList CallBranch(OpContext& op, const FunctionRef& branch, const OpRegistry& registry) {
  return LoweredCallee(op, branch, registry)
      .Call(op.operands().subspan(1), op.node().output_types.size());
}

// Each branch's outcome is its results, and then the call's variables. `before` has the variables'
// old values in the same places.
OperandList AddBranches(Value selector, std::vector<ir::Region> regions,
                        std::span<const OperandList> outcomes, const OperandList& before) {
  OperandList merged = outcomes[0];
  std::vector<size_t> differing;
  for (size_t i = 0; i < merged.size(); ++i) {
    const auto agrees = [&](const OperandList& outcome) { return AreSame(outcome[i], merged[i]); };
    if (std::ranges::all_of(outcomes, agrees)) continue;
    differing.push_back(i);
    for (size_t branch = 0; branch < outcomes.size(); ++branch) {
      const Operand result = Passable(selector.function(), outcomes[branch][i]);
      merged[i] = branch == 0 ? result : EitherOf(merged[i], result);
      for (const Value value : Components(result)) {
        regions[branch].results.push_back(value.get());
        regions[branch].replaced.push_back(value == result.value ? before[i].value.get() : nullptr);
      }
    }
  }
  const Values outputs =
      Statement(Opcode::kBranch, std::array{selector}, ir::RegionAttrs{std::move(regions)});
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
  Function& function = op.function();
  const CallVariables variables(op.operands());
  OperandList before(op.node().output_types.size());
  variables.AppendTo(before);
  std::vector<ir::Region> regions;
  std::vector<OperandList> outcomes;
  for (const FunctionRef& branch : branches) {
    variables.Restore();
    function.OpenRegion();
    OperandList& outcome = outcomes.emplace_back(CallBranch(op, branch, registry));
    variables.AppendTo(outcome);
    for (Operand& result : outcome) {
      if (result.list != nullptr) result = Passable(function, result);
    }
    regions.push_back(function.CloseRegion());
  }
  OperandList merged = AddBranches(selector, std::move(regions), outcomes, before);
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
