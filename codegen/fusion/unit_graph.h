#pragma once

#include <vector>

#include "codegen/kernel/kernel_builder.h"

namespace frit {

// A function as fusion sees it: the units of work, and which of them read each other.
//
// Views, and a few simple operations on broadcasts, have no unit. Each kernel that needs one
// recomputes it, so an edge passes through them to the value that they read.
struct UnitGraph {
  struct Edge {
    int unit;
    // Whether the reader needs the value in memory, and so cannot share its kernel.
    bool through_memory;
  };

  // `also_recomputed` flags further instructions by id, or is empty.
  explicit UnitGraph(const ir::Function& function, const std::vector<bool>& also_recomputed = {});

  std::vector<Unit> units;                 // Writers before their readers.
  std::vector<std::vector<Edge>> readers;  // By unit.
  std::vector<bool> always_stored;         // By unit: a result, a part or a check.
  std::vector<bool> recomputed;            // By instruction.
  std::vector<bool> in_memory;             // By instruction: a result or a reader needs it there.
};

// Whether it is a concat of like pieces along a short last axis.
bool Interleaves(const ir::Instruction& op);

}  // namespace frit
