#include "codegen/lowering/control_flow.h"

#include <algorithm>
#include <utility>

#include "codegen/evaluator/evaluator.h"
#include "codegen/lowering/lists.h"
#include "codegen/lowering/lowering.h"
#include "codegen/ops/prepare.h"
#include "runtime/base/status.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace ops {
namespace {

using Operands = std::vector<Operand>;

// Planning takes time in proportion to these, for each new shape. Beyond them, the executor's few
// microseconds for each turn are the better price.
constexpr int kMaxTurns = 512;
constexpr int kMaxInstructions = 40'000;

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw LoweringError(result.status());
  return *std::move(result);
}

class Callee {
 public:
  Callee(const OpContext& op, const FunctionRef& function, const OpRegistry& registry)
      : op_(op),
        body_(ValueOrThrow(PrepareCompiledFunction(function, op.library(), registry))),
        order_(ValueOrThrow(body_.graph.TopologicalOrder())) {}

  Operands Call(std::span<const Operand> arguments, size_t num_results) const {
    RequireSupported(op_.function().size() < kMaxInstructions, "it is too long to unroll");
    Require(arguments.size() == body_.arguments.size() && num_results == body_.results.size(),
            "its functions do not fit it");
    return ValueOrThrow(LowerBody(order_, op_.library(), op_.function(), arguments));
  }

 private:
  const OpContext& op_;
  FunctionBody body_;
  std::vector<Node*> order_;
};

Tensor Known(const Operand& operand) {
  RequireSupported(operand.value && !operand.imaginary && operand.strings == nullptr,
                   "its condition is not a real number");
  return ValueOrThrow(EvaluateConstant(*operand.value.get()));
}

bool IsTrue(const Operand& condition) {
  if (condition.value && condition.value.rank() > 0) return condition.value.size() > 0;
  return Known(condition).DoubleAt(0) != 0;
}

// Without this, each turn's test would evaluate all the increments before it.
void FoldCounters(Operands& state) {
  for (Operand& operand : state) {
    const Value value = operand.value;
    if (!value || value.rank() > 0 || value->operands.empty()) continue;
    const auto is_constant = [](const Instruction* x) { return x->opcode == Opcode::kConstant; };
    if (!std::ranges::all_of(value->operands, is_constant)) continue;
    absl::StatusOr<Tensor> folded = EvaluateConstant(*value.get());
    if (folded.ok()) operand.value = Constant(value.function(), *std::move(folded));
  }
}

Operands LowerWhile(OpContext& op, const OpRegistry& registry) {
  const Callee condition(op, op.node().attr<FunctionRef>("cond"), registry);
  const Callee body(op, op.node().attr<FunctionRef>("body"), registry);
  Operands state(op.operands().begin(), op.operands().end());
  for (int turns = 0; IsTrue(condition.Call(state, 1)[0]); ++turns) {
    RequireSupported(turns < kMaxTurns, "it has too many turns to unroll");
    state = body.Call(state, state.size());
    FoldCounters(state);
  }
  return state;
}

Operands CallBranch(OpContext& op, const FunctionRef& branch, const OpRegistry& registry) {
  return Callee(op, branch, registry).Call(op.operands().subspan(1), op.node().output_types.size());
}

Operands LowerIf(OpContext& op, const OpRegistry& registry) {
  const char* branch = IsTrue(op.operand(0)) ? "then_branch" : "else_branch";
  return CallBranch(op, op.node().attr<FunctionRef>(branch), registry);
}

Operands LowerCase(OpContext& op, const OpRegistry& registry) {
  const auto& branches = op.node().attr<std::vector<FunctionRef>>("branches");
  Require(!branches.empty(), "it has no branches");
  const int64_t index = Known({op.scalar(0)}).IntegerAt(0);
  return CallBranch(
      op, index >= 0 && index < std::ssize(branches) ? branches[index] : branches.back(), registry);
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
}

}  // namespace frit
