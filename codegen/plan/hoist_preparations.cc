#include "codegen/plan/hoist_preparations.h"

#include <algorithm>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;

// How much larger than its largest source a prepared value may be.
constexpr int64_t kMaxGrowth = 16;

// Small constants are folded afresh for each plan, so they are known by their contents instead.
bool IsSource(const Instruction& instruction) {
  return instruction.opcode == Opcode::kParameter ||
         (instruction.opcode == Opcode::kConstant &&
          instruction.type.size() > ir::kSmallConstantElements);
}

// A layout pass pins packed weights so that they stay packed, and are unpacked in registers.
bool Unpacks(const Instruction& op) {
  return IsElementwise(op.opcode) &&
         std::ranges::any_of(op.operands, [](const Instruction* operand) {
           const Instruction& source = ViewSource(*operand);
           return source.opcode == Opcode::kCopy &&
                  (source.type.dtype == DType::kInt32 || source.type.dtype == DType::kBFloat16);
         });
}

std::vector<bool> FindHoistable(const ir::Function& function) {
  std::vector<bool> stable = FindStableValues(function);
  std::vector<bool> hoistable(function.size());
  std::vector<Extent> largest_source(function.size());
  for (const Instruction* instruction : function.instructions()) {
    stable[instruction->id] =
        stable[instruction->id] && !Unpacks(*instruction) &&
        std::ranges::all_of(instruction->operands, [&](const Instruction* operand) -> bool {
          return stable[operand->id];
        });
    Extent& largest = largest_source[instruction->id];
    const bool is_table = instruction->opcode == Opcode::kConstant && instruction->type.size() > 1;
    if (is_table || IsSource(*instruction)) largest = instruction->type.size();
    for (const Instruction* operand : instruction->operands) {
      largest = Greatest(largest, largest_source[operand->id]);
    }
    hoistable[instruction->id] = stable[instruction->id] && !instruction->operands.empty() &&
                                 !IsStridedView(*instruction) &&
                                 instruction->type.size() <= largest * kMaxGrowth;
  }
  return hoistable;
}

Preparation Extract(const ir::Function& function, const Instruction& value) {
  absl::btree_set<int> needed = {value.id};
  for (std::vector<const Instruction*> pending = {&value}; !pending.empty();) {
    const Instruction* next = pending.back();
    pending.pop_back();
    for (const Instruction* operand : next->operands) {
      if (needed.insert(operand->id).second) pending.push_back(operand);
    }
  }
  Preparation preparation;
  absl::flat_hash_map<int, ir::Value> copies;
  for (const int id : needed) {
    const Instruction& old = function.at(id);
    if (!IsSource(old)) {
      std::vector<ir::Value> operands;
      for (const Instruction* operand : old.operands) operands.push_back(copies.at(operand->id));
      copies[id] = CloneWith(preparation.function, old, operands);
      continue;
    }
    copies[id] = Parameter(preparation.function, old.type);
    Preparation::Source& source = preparation.sources.emplace_back();
    if (old.opcode == Opcode::kConstant) {
      source.constant = old.attrs<ir::ConstantAttrs>().value();
    } else {
      const auto& parameters = function.parameters();
      source.parameter = static_cast<int>(
          std::ranges::lower_bound(parameters, id, {}, &Instruction::id) - parameters.begin());
    }
  }
  preparation.function.AddResult(copies.at(value.id).get());
  return preparation;
}

// By id, what the results and checks need when hoistable values are taken as given.
std::vector<bool> FindNeeded(const ir::Function& function, const std::vector<bool>& hoistable) {
  std::vector<bool> needed(function.size());
  for (const Instruction* result : function.results()) needed[result->id] = true;
  for (int id = function.size() - 1; id >= 0; --id) {
    if (function.at(id).opcode == Opcode::kCheck) needed[id] = true;
    if (!needed[id] || hoistable[id]) continue;
    for (const Instruction* operand : function.at(id).operands) needed[operand->id] = true;
  }
  return needed;
}

}  // namespace

std::vector<Preparation> HoistPreparations(ir::Function& function) {
  const std::vector<bool> hoistable = FindHoistable(function);
  const std::vector<bool> needed = FindNeeded(function, hoistable);
  std::vector<Preparation> preparations;
  ir::Rebuilder rest(function);
  for (const Instruction* old : function.instructions()) {
    if (!needed[old->id]) continue;
    if (hoistable[old->id]) preparations.push_back(Extract(function, *old));
    rest.Replace(
        *old, hoistable[old->id] ? Parameter(rest.out(), old->type, /*stable=*/true) : rest[*old]);
  }
  std::move(rest).Finish();
  return preparations;
}

}  // namespace frit
