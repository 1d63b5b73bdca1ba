#include "codegen/from_tensorflow/control_flow/call_state.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "codegen/from_tensorflow/lowering/list.h"
#include "codegen/from_tensorflow/lowering/lowering.h"
#include "codegen/from_tensorflow/lowering/op_context.h"
#include "runtime/base/limits.h"

namespace frit::ops {
namespace {

// A loop's body is lowered several times, so deep nests would take exponential time.
constexpr int kMaxBodies = 20'000;

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw LoweringError(result.status());
  return *std::move(result);
}

bool IsPlainIdentity(const Node& node) {
  return node.def != nullptr && (node.op == "Identity" || node.op == "IdentityN");
}

Output BeforeIdentities(Output source) {
  while (IsPlainIdentity(*source.node)) source = source.node->inputs[source.index];
  return source;
}

// Puts each write to a list as late as it can be. The list's readers then come first, so that it
// is written in place, and the arithmetic is not cut in two.
std::vector<Node*> WithWritesLast(const std::vector<Node*>& order) {
  std::vector<int> writes_before(order.size());
  std::vector<std::vector<Node*>> stages(1);
  for (Node* node : order) {
    int& stage = writes_before[node->id];
    for (const Output& input : node->inputs) stage = std::max(stage, writes_before[input.node->id]);
    for (const Node* control : node->control_inputs)
      stage = std::max(stage, writes_before[control->id]);
    if (node->op == "TensorListSetItem" || node->op == "TensorListPushBack" ||
        node->op == "TensorArrayWriteV3") {
      ++stage;
    }
    if (stage == std::ssize(stages)) stages.emplace_back();
    stages[stage].push_back(node);
  }
  std::vector<Node*> sorted;
  for (const auto& stage : stages) sorted.insert(sorted.end(), stage.begin(), stage.end());
  return sorted;
}

}  // namespace

LoweredCallee::LoweredCallee(const OpContext& op, const FunctionRef& function,
                             const OpRegistry& registry)
    : op_(op),
      body_(ValueOrThrow(PrepareCompiledFunction(function, op.library(), registry))),
      order_(WithWritesLast(ValueOrThrow(body_.graph.TopologicalOrder()))) {}

OperandList LoweredCallee::Call(std::span<const Operand> arguments, size_t num_results) const {
  static thread_local int depth = 0;
  const absl::Cleanup leave = [outer = depth++] { depth = outer; };
  if (depth > CurrentLimits().call_depth) {
    throw LoweringError(OverLimit(&Limits::call_depth, "its functions are nested too deep"));
  }
  RequireSupported(depth == 1 || GraphFunction::Of(op_).CountBody() <= kMaxBodies,
                   "its functions are nested too deeply");
  Require(arguments.size() == body_.arguments.size() && num_results == body_.results.size(),
          "its functions do not fit it");
  return ValueOrThrow(LowerBody(order_, op_.library(), op_.function(), arguments));
}

bool LoweredCallee::PassesOn(size_t position) const {
  if (position >= std::min(body_.arguments.size(), body_.results.size())) return false;
  return BeforeIdentities(body_.results[position]->inputs[0]).node == body_.arguments[position];
}

bool LoweredCallee::OnlyPushesOn(size_t position) const {
  if (position >= std::min(body_.arguments.size(), body_.results.size())) return false;
  const Node* push = BeforeIdentities(body_.results[position]->inputs[0]).node;
  if (push->op != "TensorListPushBack") return false;
  const Node* argument = body_.arguments[position];
  const auto is_only_user = [&](const Node* user, const Node* of) {
    return std::ranges::all_of(body_.graph.nodes(), [&](const Node* node) {
      const auto takes_it = [&](Output input) { return BeforeIdentities(input).node == of; };
      return IsPlainIdentity(*node) ||
             std::ranges::any_of(node->inputs, takes_it) == (node == user);
    });
  };
  return is_only_user(push, argument) && is_only_user(body_.results[position], push);
}

CallVariables::CallVariables(std::span<const Operand> operands) {
  absl::flat_hash_set<const VariableState*> seen;
  for (const Operand& operand : operands) {
    if (operand.variable == nullptr || !seen.insert(operand.variable).second) continue;
    states_.push_back(operand.variable);
    found_.push_back(*operand.variable);
  }
}

void CallVariables::AppendTo(OperandList& operands) const {
  for (const VariableState* state : states_) operands.push_back(state->current);
}

void CallVariables::TakeFrom(OperandList& operands) const {
  const size_t first = operands.size() - size();
  for (size_t i = 0; i < size(); ++i) {
    states_[i]->current = operands[first + i];
    states_[i]->assigned = found_[i].assigned || !AreSame(found_[i].current, states_[i]->current);
  }
  operands.resize(first);
}

void CallVariables::Restore() const {
  for (size_t i = 0; i < size(); ++i) *states_[i] = found_[i];
}

Value Truth(const Operand& condition) {
  const Value value = condition.value;
  RequireSupported(value && !condition.imaginary && condition.strings == nullptr,
                   "its condition is not a real number");
  if (value.rank() > 0) return Scalar(value.function(), DType::kBool, value.size() > 0 ? 1 : 0);
  return Convert(value, DType::kBool);
}

bool AreSame(const Operand& a, const Operand& b) {
  return a.value == b.value && a.imaginary == b.imaginary && a.variable == b.variable &&
         a.list == b.list;
}

Operand Passable(Function& function, const Operand& operand) {
  RequireSupported(operand.strings == nullptr && (operand.value || operand.list != nullptr),
                   "a handle, a string or whether a variable is initialised depends on its way");
  if (operand.value) return {operand.value, operand.imaginary};
  List list = *operand.list;
  Store(function, list);
  return operand.list->handle ? operand : AsOperand(std::move(list));
}

Values Components(const Operand& operand) {
  if (!operand.value) return {operand.list->handle};
  return operand.imaginary ? Values{operand.value, operand.imaginary} : Values{operand.value};
}

Operand WithComponents(const Operand& model, std::span<const Value>& values) {
  const auto take = [&] { return std::exchange(values, values.subspan(1)).front(); };
  if (model.value) return {take(), model.imaginary ? take() : Value()};
  List list = *model.list;
  list.handle = take();
  return AsOperand(std::move(list));
}

Operand EitherOf(const Operand& a, const Operand& b) {
  if (a.value || b.value) {
    RequireSupported(a.value && b.value, "its functions do not fit it");
    RequireSupported(a.value.type() == b.value.type() && !a.imaginary == !b.imaginary,
                     "a value's shape, ", a.value.shape(), " or ", b.value.shape(),
                     ", depends on its way");
    return a;
  }
  List list = *a.list;
  const List& other = *b.list;
  // Only the loop that fills a list can make it uniform, and it has then been empty until now.
  if (list.pushed_at_depth > 0 && other.IsUniform()) {
    list.same_value = other.same_value;
    list.same_constant = other.same_constant;
  }
  ExpectOfList(list.same_value == other.same_value && list.same_constant == other.same_constant);
  list.pushed_at_depth = 0;
  if (!list.row_shape) list.row_shape = other.row_shape;
  ExpectOfList(list.dtype == other.dtype && list.element_shape.dims == other.element_shape.dims &&
               list.rules.max_size == other.rules.max_size &&
               (!other.row_shape || list.row_shape == other.row_shape));
  if (list.length != other.length) list.length = List::kUnknownLength;
  return AsOperand(std::move(list));
}

}  // namespace frit::ops
