#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/ir/ir.h"
#include "codegen/kernel/kernel.h"

namespace frit {

// The smallest piece of work that fusion moves about. Most are a whole instruction. An instruction
// that only puts its operands in place is assembled in memory by one unit per part: each piece of
// a concat, the operand of a copy or of a sort's step, and the base and then the update of a
// scatter or dynamic_update_slice.
struct Unit {
  static constexpr int kWhole = -1;

  const ir::Instruction* instruction;
  int part = kWhole;

  bool IsWhole() const { return part == kWhole; }
  // What it stores or checks.
  const ir::Instruction& value() const;
  // All that it reads.
  std::span<const ir::Instruction* const> operands() const;
};

struct BuiltKernel {
  Kernel kernel;                                // With every number known, and no schedule.
  std::vector<const ir::Instruction*> buffers;  // The value that each buffer holds.
  bool is_contraction = false;
  // Operations spent on computing elements more than once, per element of the largest member.
  Estimate waste;
};

// Writes one kernel that does the work of `sinks`. It computes the whole instructions among
// `members`, and those flagged by id in `recomputed`, wherever they are needed, and loads all
// other values. Gives nothing if they do not fit one loop nest. Checks are numbered by their ids.
std::optional<BuiltKernel> BuildKernel(std::span<const Unit> members, std::span<const Unit> sinks,
                                       const std::vector<bool>& recomputed);
// The same, over loops of the caller's choice.
struct Domain;
std::optional<BuiltKernel> BuildKernel(std::span<const Unit> members, std::span<const Unit> sinks,
                                       const std::vector<bool>& recomputed, Domain domain);

}  // namespace frit
