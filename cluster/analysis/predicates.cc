#include "cluster/analysis/predicates.h"

#include <algorithm>

namespace frit {
namespace {

// Steps for one operation. It bounds the depth of the recursion too.
constexpr int kBudget = 1000;

}  // namespace

Predicate Predicates::Decide(int symbol, Predicate if_false, Predicate if_true) {
  if (if_false == if_true) return if_true;
  const auto [entry, is_new] = interned_.try_emplace(std::array{symbol, if_false, if_true},
                                                     static_cast<Predicate>(decisions_.size()));
  if (is_new) decisions_.push_back({symbol, if_false, if_true});
  return entry->second;
}

Predicate Predicates::Bounded(Predicate condition, Predicate then, Predicate otherwise) {
  const std::array operands{condition, then, otherwise};
  if (const auto found = abandoned_.find(operands); found != abandoned_.end()) return found->second;
  int budget = kBudget;
  const Predicate result = IfThenElse(operands, budget);
  return result >= 0 ? result : abandoned_[operands] = NewSymbol();
}

Predicate Predicates::IfThenElse(const std::array<Predicate, 3>& operands, int& budget) {
  const auto [condition, then, otherwise] = operands;
  if (condition == kTrue || then == otherwise) return then;
  if (condition == kFalse) return otherwise;
  if ((then == kTrue || then == condition) && (otherwise == kFalse || otherwise == condition)) {
    return condition;
  }
  if (const auto found = computed_.find(operands); found != computed_.end()) return found->second;
  if (--budget < 0) return -1;

  int symbol = 0;
  for (const Predicate operand : operands) symbol = std::max(symbol, decisions_[operand].symbol);
  std::array<Predicate, 3> when_false = operands;
  std::array<Predicate, 3> when_true = operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Decision& decision = decisions_[operands[i]];
    if (decision.symbol != symbol) continue;
    when_false[i] = decision.if_false;
    when_true[i] = decision.if_true;
  }
  const Predicate if_false = IfThenElse(when_false, budget);
  const Predicate if_true = IfThenElse(when_true, budget);
  if (if_false < 0 || if_true < 0) return -1;
  return computed_[operands] = Decide(symbol, if_false, if_true);
}

}  // namespace frit
