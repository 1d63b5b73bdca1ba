// An ordinary node is live if all its inputs are, a Merge if any is, and a Switch's output if also
// the predicate picks it. Inside a loop, a formula speaks of one iteration.
//
// Loops are first assumed to be regular: all variables enter together, take each turn together,
// and exit together on the turn that is not taken. Their Merges then share a predicate, and the
// Exits are live if the Enters were. One pass checks the induction step, and the analysis is redone
// for loops that fail it, whose Merges and Exits become unrelated symbols.

#include "cluster/analysis/deadness.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"

namespace frit {
namespace {

// Beyond this, all loops are taken to be irregular.
constexpr int kMaxOptimisticPasses = 4;

bool IsBackEdge(const Output& input) {
  return ControlOpOf(*input.node) == ControlOp::kNextIteration;
}

}  // namespace

class Deadness::Pass {
 public:
  Pass(const GraphFacts& facts, const std::vector<bool>& irregular)
      : facts_(facts), irregular_(irregular), loops_(irregular.size()), live_(facts.order.size()) {
    for (const Node* node : facts.order) live_[node->id] = Visit(*node);
  }

  const std::vector<Predicate>& live() const { return live_; }

  bool Implies(const Node& node, Predicate other) {
    return formulas_.And(live_[node.id], other) == live_[node.id];
  }
  Predicate OfTensor(Output output) { return Live(output); }

  std::vector<int> RefutedLoops() {
    std::vector<int> refuted;
    for (int frame = 0; frame < std::ssize(loops_); ++frame) {
      if (loops_[frame].turn && !IsRegular(loops_[frame])) refuted.push_back(frame);
    }
    return refuted;
  }

 private:
  struct Loop {
    Predicate entered = Predicates::kFalse;
    std::optional<Predicate> turn;  // Of its Merges.
    bool enters_together = true;
    std::vector<Output> back_edges;
    std::vector<Predicate> exit_conditions;
  };

  bool IsRegular(const Loop& loop) {
    const Predicate continues = Live(loop.back_edges[0]);
    const Predicate stops = formulas_.And(*loop.turn, formulas_.Not(continues));
    return loop.enters_together && formulas_.And(continues, *loop.turn) == continues &&
           std::ranges::all_of(loop.back_edges, [&](Output e) { return Live(e) == continues; }) &&
           std::ranges::all_of(loop.exit_conditions, [&](Predicate p) { return p == stops; });
  }

  Predicate Visit(const Node& node) {
    const ControlOp op = ControlOpOf(node);
    if (op == ControlOp::kControlTrigger) return Predicates::kTrue;
    if (op == ControlOp::kMerge) return VisitMerge(node);
    Predicate live = Predicates::kTrue;
    for (const Output& input : node.inputs) live = formulas_.And(live, Live(input));
    for (const Node* control : node.control_inputs) live = formulas_.And(live, Signal(*control));
    if (op == ControlOp::kExit) return VisitExit(node, live);
    if (absl::EndsWith(node.op, "Recv")) return formulas_.And(live, formulas_.NewSymbol());
    // Feeding a node brings it to life.
    return facts_.kept[node.id] ? formulas_.Or(live, formulas_.NewSymbol()) : live;
  }

  Predicate VisitMerge(const Node& node) {
    if (std::ranges::none_of(node.inputs, IsBackEdge)) {
      Predicate live = Predicates::kFalse;
      for (const Output& input : node.inputs) live = formulas_.Or(live, Live(input));
      return live;
    }
    const int frame = facts_.frames.runs_in[node.id];
    const int back = IsBackEdge(node.inputs[0]) ? 0 : 1;
    if (irregular_[frame] || node.inputs.size() != 2 || !node.control_inputs.empty() ||
        !EntersOnce(*node.inputs[1 - back].node)) {
      return formulas_.NewSymbol();
    }
    Loop& loop = loops_[frame];
    const Predicate entered = live_[node.inputs[1 - back].node->id];
    if (!loop.turn) {
      loop.entered = entered;
      loop.turn = formulas_.And(entered, formulas_.NewSymbol());
    }
    loop.enters_together &= entered == loop.entered;
    loop.back_edges.push_back(node.inputs[back]);
    return *loop.turn;
  }

  Predicate VisitExit(const Node& node, Predicate condition) {
    Loop& loop = loops_[facts_.frames.runs_in[node.id]];
    if (!loop.turn) return formulas_.NewSymbol();
    loop.exit_conditions.push_back(condition);
    return loop.entered;
  }

  static bool EntersOnce(const Node& node) {
    return ControlOpOf(node) == ControlOp::kEnter && !HasFlag(node, "is_constant");
  }

  // Of a control edge from the node.
  Predicate Signal(const Node& node) {
    if (!EntersOnce(node)) return live_[node.id];
    const auto [first_turn, is_new] = first_turns_.try_emplace(facts_.frames.outputs_to[node.id]);
    if (is_new) first_turn->second = formulas_.NewSymbol();
    return formulas_.And(live_[node.id], first_turn->second);
  }

  Predicate Live(Output output) {
    const Node& node = *output.node;
    if (ControlOpOf(node) != ControlOp::kSwitch || node.inputs.size() != 2) return Signal(node);
    // A Switch is a _SwitchN with two outputs, the last of which takes all other values.
    const auto* count = node.FindAttr<int64_t>("num_outs");
    const int last = count == nullptr ? 1 : static_cast<int>(*count) - 1;
    const Output selector = SelectorOf(*output.node, facts_);
    Predicate live = live_[node.id];
    for (int i = 0; i < output.index; ++i) {
      live = formulas_.And(live, formulas_.Not(Selects(selector, i)));
    }
    return output.index == last ? live : formulas_.And(live, Selects(selector, output.index));
  }

  Predicate Selects(Output selector, int index) {
    if (facts_.IsLiteral(*selector.node)) {
      const Tensor& value = selector.node->attr<Tensor>("value");
      if (IsPlain(value.dtype()) && value.size() == 1) {
        return value.IntegerAt(0) == index ? Predicates::kTrue : Predicates::kFalse;
      }
    }
    const auto [symbol, is_new] = selections_.try_emplace(std::pair(selector, index));
    if (is_new) symbol->second = formulas_.NewSymbol();
    return symbol->second;
  }

  const GraphFacts& facts_;
  const std::vector<bool> irregular_;
  Predicates formulas_;
  std::vector<Loop> loops_;
  std::vector<Predicate> live_;
  absl::flat_hash_map<int, Predicate> first_turns_;
  absl::flat_hash_map<std::pair<Output, int>, Predicate> selections_;
};

Deadness::Deadness(const GraphFacts& facts) {
  std::vector<bool> irregular(facts.frames.frames.size());
  for (int passes = 1;; ++passes) {
    pass_ = std::make_unique<Pass>(facts, irregular);
    const std::vector<int> refuted = pass_->RefutedLoops();
    if (refuted.empty()) return;
    for (const int frame : refuted) irregular[frame] = true;
    if (passes == kMaxOptimisticPasses) irregular.assign(irregular.size(), true);
  }
}

Deadness::~Deadness() = default;

bool Deadness::Implies(const Node& node, Output tensor) {
  return pass_->Implies(node, pass_->OfTensor(tensor));
}

bool Deadness::Implies(const Node& node, const Node& other) {
  return pass_->Implies(node, pass_->live()[other.id]);
}

bool Deadness::Coincide(const Node& node, Output tensor) {
  return pass_->live()[node.id] == pass_->OfTensor(tensor);
}

std::vector<Predicate> AnalyzeDeadness(const GraphFacts& facts) {
  return Deadness(facts).pass_->live();
}

Output SelectorOf(Node& switch_node, const GraphFacts& facts) {
  Output selector = switch_node.inputs[1];
  // Each reading of a variable may give another value.
  if (facts.references.IsReference(selector)) return {&switch_node, -1};
  while (selector.node->op == "Identity" && selector.node->inputs.size() == 1 &&
         !facts.kept[selector.node->id]) {
    selector = selector.node->inputs[0];
  }
  return selector;
}

}  // namespace frit
