#include "codegen/plan/timetable.h"

#include <algorithm>
#include <iterator>
#include <ranges>

namespace frit {
namespace {

// Adds what `user` and its regions take from no deeper than `depth`.
void AddNeeds(const ir::Instruction& user, int depth, ir::Instructions& needs) {
  const auto add = [&](const auto& values) {
    std::ranges::copy_if(values, std::back_inserter(needs),
                         [&](const ir::Instruction* value) { return value->depth <= depth; });
  };
  add(user.operands);
  for (const ir::Region& region : user.regions()) {
    for (const ir::Instruction* nested : region.instructions) AddNeeds(*nested, depth, needs);
    add(region.results);
  }
}

}  // namespace

Timetable::Timetable(const ir::Region& region, bool is_top) {
  FindEarliest(region);
  // Only a block after which nothing can fail may overwrite an argument.
  if (is_top && !statements_.empty()) last_block_ = statements_.back().phase + 1;
  FindLatest(region);
}

void Timetable::FindEarliest(const ir::Region& region) {
  int phase = 0;    // Of the latest statement.
  int checked = 0;  // The first block by which all checks so far can have run.
  for (const ir::Instruction* op : region.instructions) {
    if (op->opcode == ir::Opcode::kResult) {
      earliest_[op] = phase + 1;
    } else if (IsStatement(op->opcode)) {
      // A loop might never end on values that a check refuses.
      if (!op->regions().empty()) phase = std::max(phase, checked);
      AddNeeds(*op, op->depth, needs_.emplace_back());
      for (const ir::Instruction* need : needs_.back()) {
        if (!IsGiven(need->opcode)) phase = std::max(phase, Earliest(need));
      }
      statements_.push_back({op, phase});
    } else {
      int block = 0;
      for (const ir::Instruction* operand : op->operands)
        block = std::max(block, Earliest(operand));
      earliest_[op] = block;
      last_block_ = std::max(last_block_, block);
      if (op->opcode == ir::Opcode::kCheck) checked = std::max(checked, block);
    }
  }
}

void Timetable::FindLatest(const ir::Region& region) {
  const auto need = [&](const ir::Instruction* value, int block) {
    int& latest = latest_.try_emplace(value, block).first->second;
    latest = std::min(latest, block);
  };
  for (const ir::Instruction* result : region.results) need(result, last_block_);
  int check_by = last_block_;
  size_t statement = statements_.size();
  for (const ir::Instruction* op : std::views::reverse(region.instructions)) {
    if (IsStatement(op->opcode)) {
      const int phase = statements_[--statement].phase;
      for (const ir::Instruction* value : needs_[statement]) need(value, phase);
      if (!op->regions().empty()) check_by = std::min(check_by, phase);
      continue;
    }
    if (op->opcode == ir::Opcode::kCheck) need(op, check_by);
    const int block = BlockOf(op);
    if (block == kUnused || IsGiven(op->opcode)) continue;
    for (const ir::Instruction* operand : op->operands) need(operand, block);
  }
}

}  // namespace frit
