
#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "codegen/analysis/known_values.h"
#include "codegen/from_tensorflow/control_flow/call_state.h"
#include "codegen/from_tensorflow/control_flow/control_flow.h"
#include "codegen/from_tensorflow/lowering/list.h"

namespace frit::ops {
namespace {

// Unrolled turns fuse with each other and with their surroundings, but planning them takes time in
// proportion, for each new shape. This is how far that is worth it...
constexpr int kWorthwhileTurns = 128;
constexpr int kWorthwhileInstructions = 10'000;
// ...and how far it goes where a loop cannot be compiled otherwise, as when its shapes change.
constexpr int kMaxTurns = 512;
constexpr int kMaxInstructions = 40'000;

// Without this, each turn's test would evaluate all the increments before it.
void FoldCounters(OperandList& state) {
  for (Operand& operand : state) {
    const Value value = operand.value;
    if (!value || value.rank() > 0 || value->operands.empty()) continue;
    const auto is_constant = [](const Instruction* x) { return x->opcode == Opcode::kConstant; };
    if (!std::ranges::all_of(value->operands, is_constant)) continue;
    if (auto folded = KnownValue(value))
      operand.value = Constant(value.function(), *std::move(folded));
  }
}

bool HasRegions(const ir::Region& region) {
  return std::ranges::any_of(region.instructions,
                             [](const Instruction* op) { return !op->regions().empty(); });
}

int CountValues(const ir::Region& region) {
  const auto is_value = [](const Instruction* op) { return !IsStatement(op->opcode); };
  return static_cast<int>(std::ssize(region.arguments) +
                          std::ranges::count_if(region.instructions, is_value));
}

// A region needs to know beforehand which inputs and variables a turn changes, and which lists it
// lengthens, and only lowering the body tells. So this assumes that nothing changes, lowers a turn,
// and starts again with a weaker assumption for as long as the turn refutes one.
//
// The test comes once before the loop and then at the end of each turn, so that it is in the same
// plan as the body.
class LoopLowering {
 public:
  LoopLowering(const OpContext& op, const OpRegistry& registry)
      : op_(op),
        function_(op.function()),
        condition_(op, op.node().attr<FunctionRef>("cond"), registry),
        body_(op, op.node().attr<FunctionRef>("body"), registry),
        first_test_(Test(op.operands())),
        variables_(op.operands()),
        start_(function_.mark()),
        slots_(op.operands().size() + variables_.size()) {
    for (size_t i = 0; i < op.operands().size(); ++i) {
      slots_[i].is_carried =
          op.operand(static_cast<int>(i)).variable == nullptr && !body_.PassesOn(i);
      const List* list = op.operand(static_cast<int>(i)).list.get();
      slots_[i].is_filled_here =
          list != nullptr && list->IsTable() && list->length == 0 && body_.OnlyPushesOn(i);
      slots_[i].changes_length = slots_[i].is_filled_here;
    }
  }

  OperandList Lower() {
    const std::optional<Tensor> enters = KnownValue(first_test_);
    if (enters && enters->IntegerAt(0) == 0) return {op_.operands().begin(), op_.operands().end()};
    std::optional<Turn> turn;
    try {
      while (!turn) turn = LowerTurn();
    } catch (const LoweringError&) {
      if (std::optional<OperandList> unrolled = Unroll()) return *std::move(unrolled);
      throw;
    }
    if (!IsWorthUnrolling(*turn)) return Roll(*std::move(turn));
    std::optional<OperandList> unrolled = Unroll();
    RequireSupported(unrolled.has_value(), "it is too long to unroll");
    return *std::move(unrolled);
  }

 private:
  // What is assumed of an input, or after those of a variable. Each assumption can only weaken.
  struct Slot {
    bool is_carried = false;
    bool changes_length = false;
    bool is_filled_here = false;  // See List::pushed_at_depth.
  };

  struct Turn {
    Values initial;  // The test, and then the components of each carried slot.
    ir::Region region;
    OperandList outcome;  // By slot. A carried one is only the model of what the loop leaves.
  };

  Value Test(std::span<const Operand> state) const { return Truth(condition_.Call(state, 1)[0]); }

  void StartOver() {
    variables_.Restore();
    function_.RollBack(start_);
  }

  // Each slot's value before the loop. What the turns would otherwise store is stored here, once.
  OperandList Enter(Values& initial) {
    OperandList state(op_.operands().begin(), op_.operands().end());
    variables_.AppendTo(state);
    for (size_t i = 0; i < state.size(); ++i) {
      const bool is_table = !state[i].value && state[i].list != nullptr && !state[i].list->IsRows();
      if (slots_[i].is_carried || is_table) state[i] = Passable(function_, state[i]);
      if (!slots_[i].is_carried) continue;
      std::ranges::copy(Components(state[i]), std::back_inserter(initial));
      if (!slots_[i].changes_length) continue;
      List list = *state[i].list;
      list.length = List::kUnknownLength;
      if (slots_[i].is_filled_here) list.pushed_at_depth = static_cast<int>(start_.depth) + 1;
      state[i] = AsOperand(std::move(list));
    }
    return state;
  }

  // `state`, with the carried slots made of `values`, the first of which is the test.
  OperandList WithCarried(OperandList state, std::span<const Value> values) const {
    values = values.subspan(1);
    for (size_t i = 0; i < state.size(); ++i) {
      if (slots_[i].is_carried) state[i] = WithComponents(state[i], values);
    }
    return state;
  }

  // Nothing if the turn refutes an assumption, which is then weakened.
  std::optional<Turn> LowerTurn() {
    StartOver();
    Turn turn{.initial = {first_test_}};
    turn.outcome = Enter(turn.initial);
    function_.OpenRegion();
    Values arguments;
    for (const Value value : turn.initial)
      arguments.push_back(RegionArgument(function_, value.type()));
    const OperandList before = WithCarried(turn.outcome, arguments);

    OperandList after = before;
    variables_.TakeFrom(after);
    after = body_.Call(after, after.size());
    Values results = {Test(after)};
    variables_.AppendTo(after);
    bool is_refuted = false;
    for (size_t i = 0; i < after.size(); ++i) {
      Slot& slot = slots_[i];
      if (!slot.is_carried) {
        if (AreSame(before[i], after[i])) continue;
        slot.is_carried = true;
        is_refuted = true;
        continue;
      }
      const Operand next = Passable(function_, after[i]);
      turn.outcome[i] = EitherOf(turn.outcome[i], next);
      std::ranges::copy(Components(next), std::back_inserter(results));
      if (next.list != nullptr && turn.outcome[i].list->length != before[i].list->length) {
        slot.changes_length = true;
        is_refuted = true;
      }
    }
    if (is_refuted) return std::nullopt;
    turn.region = function_.CloseRegion();
    for (const Value result : results) turn.region.results.push_back(result.get());
    return turn;
  }

  OperandList Roll(Turn turn) {
    const Values outputs =
        Statement(Opcode::kWhile, turn.initial, ir::RegionAttrs{{std::move(turn.region)}});
    OperandList state = WithCarried(std::move(turn.outcome), outputs);
    variables_.TakeFrom(state);
    return state;
  }

  bool IsWorthUnrolling(const Turn& turn) const {
    // Neither nested control flow nor an array would go away.
    const auto is_array = [](const Operand& x) { return x.list && x.list->rules.writes_once; };
    const auto is_stored = [](const Operand& x) { return x.list && x.list->handle; };
    if (op_.node().attrs.contains(kStaysRolledAttr) || HasRegions(turn.region) ||
        std::ranges::any_of(turn.outcome, is_array) ||
        std::ranges::any_of(op_.operands(), is_stored)) {
      return false;
    }
    // An unrolled loop's gradient would otherwise have to store all that it is given.
    const auto is_table = [](const Operand& x) { return x.list && x.list->written.size() > 1; };
    const bool follows_unrolled = std::ranges::any_of(op_.operands(), is_table);
    int instructions = follows_unrolled ? kMaxInstructions / 2 : kWorthwhileInstructions;
    // It fills lists for a gradient, which is twice as long again.
    if (std::ranges::any_of(slots_, &Slot::is_filled_here)) instructions /= 3;
    const int limit = instructions / CountValues(turn.region);
    return CountTurns(turn.initial, turn.region, std::min(limit, kWorthwhileTurns)).has_value();
  }

  // Nothing if planning cannot follow the loop to its end.
  std::optional<OperandList> Unroll() {
    StartOver();
    OperandList state(op_.operands().begin(), op_.operands().end());
    std::optional<Tensor> continues = KnownValue(first_test_);
    for (int turns = 0; continues && continues->IntegerAt(0) != 0; ++turns) {
      if (turns == kMaxTurns || function_.size() - start_.size > kMaxInstructions) {
        return std::nullopt;
      }
      state = body_.Call(state, state.size());
      FoldCounters(state);
      continues = KnownValue(Test(state));
    }
    return continues ? std::optional(std::move(state)) : std::nullopt;
  }

  const OpContext& op_;
  Function& function_;
  const LoweredCallee condition_;
  const LoweredCallee body_;
  const Value first_test_;
  const CallVariables variables_;
  const Function::Mark start_;
  std::vector<Slot> slots_;
};

}  // namespace

OperandList LowerWhile(OpContext& op, const OpRegistry& registry) {
  return LoopLowering(op, registry).Lower();
}

}  // namespace frit::ops
