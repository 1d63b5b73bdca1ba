#include "codegen/analysis/known_values.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "codegen/evaluator/evaluator.h"
#include "codegen/evaluator/fold.h"

namespace frit::ir {
namespace {

// Larger values are data, which it would take too long to follow.
constexpr int64_t kMaxCountingElements = 64;

// Runs the part of a loop that its condition depends on.
class TurnCounter {
 public:
  explicit TurnCounter(const Region& body) : body_(body) {}

  // Returns whether that part starts from constants.
  bool Start(std::span<const Value> initial) {
    for (std::vector<const Instruction*> pending = {body_.arguments[0]}; !pending.empty();) {
      const Instruction* next = pending.back();
      pending.pop_back();
      if (next->type.size() > kMaxCountingElements) return false;
      if (!values_.try_emplace(next->id, next, Tensor()).second) continue;
      if (!IsGiven(next->opcode)) {
        pending.insert(pending.end(), next->operands.begin(), next->operands.end());
        continue;
      }
      const auto index = std::ranges::find(body_.arguments, next) - body_.arguments.begin();
      if (index == std::ssize(body_.arguments)) return false;
      std::optional<Tensor> first = KnownValue(initial[index]);
      if (!first) return false;
      ValueOf(next) = *std::move(first);
      carried_.push_back(index);
      pending.push_back(body_.results[index]);
    }
    return true;
  }

  bool Continues() { return ValueOf(body_.arguments[0]).IntegerAt(0) != 0; }

  bool TakeTurn() {
    std::vector<Tensor> tensors;
    for (auto& [id, entry] : values_) {
      if (IsGiven(entry.first->opcode)) continue;
      tensors.clear();
      for (const Instruction* operand : entry.first->operands) tensors.push_back(ValueOf(operand));
      absl::StatusOr<Tensor> value = EvaluateInstruction(*entry.first, tensors);
      if (!value.ok()) return false;
      entry.second = *std::move(value);
    }
    tensors.clear();
    for (const size_t index : carried_) tensors.push_back(ValueOf(body_.results[index]));
    for (size_t i = 0; i < carried_.size(); ++i) ValueOf(body_.arguments[carried_[i]]) = tensors[i];
    return true;
  }

 private:
  Tensor& ValueOf(const Instruction* instruction) { return values_.at(instruction->id).second; }

  const Region& body_;
  std::map<int, std::pair<const Instruction*, Tensor>> values_;  // By id.
  std::vector<size_t> carried_;
};

}  // namespace

std::optional<Tensor> KnownValue(Value value) {
  absl::StatusOr<Tensor> known = EvaluateConstant(*value.get());
  if (!known.ok()) return std::nullopt;
  return *std::move(known);
}

std::optional<int> CountTurns(std::span<const Value> initial, const Region& body, int limit) {
  TurnCounter counter(body);
  if (!counter.Start(initial)) return std::nullopt;
  for (int turns = 0; turns <= limit; ++turns) {
    if (!counter.Continues()) return turns;
    if (!counter.TakeTurn()) break;
  }
  return std::nullopt;
}

}  // namespace frit::ir
