#pragma once

#include <vector>

#include "codegen/backends/emit/node_emitter.h"
#include "codegen/kernel/kernel.h"

// A map that transposes loads square tiles, a vector at a time, and turns them in registers.
namespace frit::cpu {

// The loads that leap along the lanes, and are contiguous along the outer loop `across`, which
// meets no padding.
std::vector<NodeId> TurnedLoads(const Kernel& kernel, NodeId across);

// The loop to tile together with the lanes' own; -1 if there is none.
NodeId FindTurnedLoop(const Kernel& kernel);

// Transposes as many vectors as each has lanes, which is a power of two.
Values TurnTile(Builder& builder, Values rows);

}  // namespace frit::cpu
