#include "codegen/fusion/unit_graph.h"

#include <algorithm>

#include "codegen/kernel/access.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;

// Recomputing this many simple operations is cheaper than storing and loading their result.
constexpr int kMaxRecomputedOperations = 4;
// A fused concat reads every piece for each element, under a guard.
constexpr size_t kMaxFusedPieces = 4;
// So pieces that cost more than this would be stored first, and had better go straight to their
// places.
constexpr int kMaxFusedChain = 24;

// Products and overlapping windows read each element many times.
bool ReadsOperandsFromMemory(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kConv || IsContraction(instruction) || IsTransform(instruction))
    return true;
  return IsPooling(instruction.opcode) &&
         TermCount(instruction) * instruction.type.size() > instruction.operand(0).type.size();
}

// By instruction, the values that some result or reader needs in memory.
std::vector<bool> FindValuesInMemory(const ir::Function& function) {
  std::vector<bool> in_memory(function.size());
  for (const Instruction* result : function.results())
    in_memory[WithoutReshapes(*result).id] = true;
  for (const Instruction* instruction : function.instructions()) {
    if (!ReadsOperandsFromMemory(*instruction)) continue;
    for (const Instruction* operand : instruction->operands)
      in_memory[ViewSource(*operand).id] = true;
  }
  return in_memory;
}

std::vector<bool> FindRecomputed(const ir::Function& function, const std::vector<bool>& in_memory) {
  std::vector<bool> recomputed(function.size());
  std::vector<int> operations(function.size());
  std::vector<Extent> largest_read(function.size());
  for (const Instruction* instruction : function.instructions()) {
    const int id = instruction->id;
    const Opcode opcode = instruction->opcode;
    const Extent size = instruction->type.size();
    int cost = IsElementwise(opcode) ? OperationCost(opcode) : 0;
    Extent reads = 0;
    const Instruction* previous = nullptr;
    for (const Instruction* operand : instruction->operands) {
      if (std::exchange(previous, operand) != operand) cost += operations[operand->id];
      reads = Greatest(reads, largest_read[operand->id]);
    }
    const bool only_moves = IsStridedView(*instruction) || opcode == Opcode::kIota ||
                            opcode == Opcode::kPad || opcode == Opcode::kDynamicSlice;
    const bool expands = IsElementwise(opcode) && cost <= kMaxRecomputedOperations && reads < size;
    const bool is_scalar = opcode == Opcode::kConstant && size == 1;
    recomputed[id] = is_scalar || (!in_memory[id] && (only_moves || expands));
    operations[id] = recomputed[id] ? cost : 0;
    largest_read[id] = recomputed[id] ? reads : size;
  }
  return recomputed;
}

// By instruction, the cost of the longest chain of elementwise operations that leads to it.
std::vector<int> MeasureChains(const ir::Function& function) {
  std::vector<int> chains(function.size());
  for (const Instruction* op : function.instructions()) {
    if (!IsElementwise(op->opcode) && !IsStridedView(*op)) continue;
    for (const Instruction* operand : op->operands)
      chains[op->id] = std::max(chains[op->id], chains[operand->id]);
    if (IsElementwise(op->opcode)) chains[op->id] += OperationCost(op->opcode);
  }
  return chains;
}

// How many parts an instruction is assembled from; 0 if it is computed whole.
int CountParts(const Instruction& instruction, bool in_memory, const std::vector<int>& chains) {
  switch (instruction.opcode) {
    case Opcode::kCopy:
    case Opcode::kSortByByte:
    case Opcode::kSortRows: return 1;
    case Opcode::kScatter:
    case Opcode::kDynamicUpdateSlice: return 2;
    case Opcode::kConcat:
      return in_memory || instruction.operands.size() > kMaxFusedPieces ||
                     (chains[instruction.operand(0).id] > kMaxFusedChain &&
                      Interleaves(instruction))
                 ? static_cast<int>(instruction.operands.size())
                 : 0;
    default: return 0;
  }
}

}  // namespace

bool Interleaves(const Instruction& op) {
  constexpr int64_t kShortRun = 8;
  if (op.opcode != Opcode::kConcat) return false;
  const ir::AxisSplit split = ir::SplitAround(op.type.shape, op.attrs<ir::AxisAttrs>().axis);
  const auto is_like_first = [&](const Instruction* piece) {
    return piece->type == op.operand(0).type;
  };
  return split.extent * split.inner <= kShortRun && split.outer > 1 &&
         std::ranges::all_of(op.operands, is_like_first);
}

UnitGraph::UnitGraph(const ir::Function& function, const std::vector<bool>& also_recomputed)
    : in_memory(FindValuesInMemory(function)) {
  recomputed = FindRecomputed(function, in_memory);
  for (size_t id = 0; id < also_recomputed.size(); ++id) {
    if (also_recomputed[id]) recomputed[id] = true;
  }

  const std::vector<int> chains = MeasureChains(function);
  // By instruction, the units whose work reading it involves.
  std::vector<std::vector<int>> writers(function.size());
  const auto writers_of = [&](std::span<const Instruction* const> operands) {
    std::vector<int> all;
    for (const Instruction* operand : operands) {
      all.insert(all.end(), writers[operand->id].begin(), writers[operand->id].end());
    }
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  };
  const auto add = [&](Unit unit) {
    const auto id = static_cast<int>(units.size());
    const bool from_memory = ReadsOperandsFromMemory(*unit.instruction);
    for (const int writer : writers_of(unit.operands())) {
      readers[writer].push_back({id, from_memory || !units[writer].IsWhole()});
    }
    if (unit.part == 1 && unit.instruction->opcode != Opcode::kConcat) {
      readers[id - 1].push_back({id, true});  // The update goes on top of the base.
    }
    units.push_back(unit);
    readers.emplace_back();
    always_stored.push_back(!unit.IsWhole() || unit.instruction->opcode == Opcode::kCheck);
    writers[unit.instruction->id].push_back(id);
  };

  for (const Instruction* instruction : function.instructions()) {
    if (instruction->opcode == Opcode::kParameter || instruction->opcode == Opcode::kConstant)
      continue;
    if (recomputed[instruction->id]) {
      writers[instruction->id] = writers_of(instruction->operands);
      continue;
    }
    const int parts = CountParts(*instruction, in_memory[instruction->id], chains);
    if (parts == 0) add({instruction});
    for (int part = 0; part < parts; ++part) add({instruction, part});
  }
  for (const Instruction* result : function.results()) {
    for (const int writer : writers[WithoutReshapes(*result).id]) always_stored[writer] = true;
  }
}

}  // namespace frit
