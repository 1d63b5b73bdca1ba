#include "codegen/lowering/trace.h"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/evaluator/evaluator.h"

namespace frit::ops {
namespace {

using ir::Instruction;
using ir::Value;

// Larger values are data, which it would take too long to follow.
constexpr int64_t kMaxCountingElements = 64;

Structure::Values InstructionsOf(std::span<const Value> values) {
  Structure::Values instructions;
  instructions.reserve(values.size());
  for (const Value value : values) instructions.push_back(value.get());
  return instructions;
}

// Runs the part of a loop that its condition depends on.
class TurnCounter {
 public:
  explicit TurnCounter(const Structure::Region& body) : body_(body) {}

  // Returns whether that part starts from constants.
  bool Start(std::span<const Value> initial) {
    for (std::vector<const Instruction*> pending = {body_.parameters[0]}; !pending.empty();) {
      const Instruction* next = pending.back();
      pending.pop_back();
      if (next->type.size() > kMaxCountingElements) return false;
      if (!values_.try_emplace(next->id, next, Tensor()).second) continue;
      pending.insert(pending.end(), next->operands.begin(), next->operands.end());
      if (next->opcode != ir::Opcode::kParameter) continue;
      const auto index = std::ranges::find(body_.parameters, next) - body_.parameters.begin();
      if (index == std::ssize(body_.parameters)) return false;
      std::optional<Tensor> first = KnownValue(initial[index]);
      if (!first) return false;
      ValueOf(next) = *std::move(first);
      carried_.push_back(index);
      pending.push_back(body_.results[index]);
    }
    return true;
  }

  bool Continues() { return ValueOf(body_.parameters[0]).IntegerAt(0) != 0; }

  bool TakeTurn() {
    std::vector<Tensor> tensors;
    for (auto& [id, entry] : values_) {
      if (entry.first->opcode == ir::Opcode::kParameter) continue;
      tensors.clear();
      for (const Instruction* operand : entry.first->operands) tensors.push_back(ValueOf(operand));
      absl::StatusOr<Tensor> value = ir::EvaluateInstruction(*entry.first, tensors);
      if (!value.ok()) return false;
      entry.second = *std::move(value);
    }
    tensors.clear();
    for (const size_t index : carried_) tensors.push_back(ValueOf(body_.results[index]));
    for (size_t i = 0; i < carried_.size(); ++i)
      ValueOf(body_.parameters[carried_[i]]) = tensors[i];
    return true;
  }

 private:
  Tensor& ValueOf(const Instruction* instruction) { return values_.at(instruction->id).second; }

  const Structure::Region& body_;
  std::map<int, std::pair<const Instruction*, Tensor>> values_;  // By id.
  std::vector<size_t> carried_;
};

}  // namespace

Value Trace::AddParameter(const ir::Type& type) {
  const Value parameter = Parameter(*this, type);
  open_.back().parameters.push_back(parameter.get());
  return parameter;
}

Structure::Region Trace::Close(std::span<const Value> results) {
  Structure::Region region = std::move(open_.back());
  open_.pop_back();
  region.end = size();
  region.results = InstructionsOf(results);
  return region;
}

std::vector<Value> Trace::Add(Structure::Statement statement, std::span<const Value> inputs,
                              std::span<const ir::Type> output_types) {
  statement.position = size();
  std::vector<Value> outputs;
  outputs.reserve(output_types.size());
  for (const ir::Type& type : output_types) outputs.push_back(Parameter(*this, type));
  statement.inputs = InstructionsOf(inputs);
  statement.outputs = InstructionsOf(outputs);
  open_.back().statements.push_back(std::move(statement));
  return outputs;
}

void Trace::AddSuccession(Value next, Value old) {
  structure_.successions.emplace_back(next.get(), old.get());
}

Trace::Mark Trace::mark() const {
  return {size(), open_.size(), open_.back().statements.size(), structure_.successions.size()};
}

void Trace::RollBack(const Mark& mark) {
  open_.resize(mark.depth);
  open_.back().statements.resize(mark.statements);
  structure_.successions.resize(mark.successions);
  std::vector<bool> live(mark.instructions, true);
  live.resize(size(), false);
  KeepOnly(live);
}

std::optional<Structure> Trace::Finish(int argument_count) {
  if (open_[0].statements.empty()) return std::nullopt;
  structure_.argument_count = argument_count;
  structure_.top = std::move(open_[0]);
  structure_.top.end = size();
  structure_.top.results = results();
  return std::move(structure_);
}

std::optional<Tensor> KnownValue(Value value) {
  absl::StatusOr<Tensor> known = ir::EvaluateConstant(*value.get());
  if (!known.ok()) return std::nullopt;
  return *std::move(known);
}

std::optional<int> CountTurns(std::span<const Value> initial, const Structure::Region& body,
                              int limit) {
  TurnCounter counter(body);
  if (!counter.Start(initial)) return std::nullopt;
  for (int turns = 0; turns <= limit; ++turns) {
    if (!counter.Continues()) return turns;
    if (!counter.TakeTurn()) break;
  }
  return std::nullopt;
}

}  // namespace frit::ops
