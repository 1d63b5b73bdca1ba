#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// The most elements of a row that the kernel keeps in order on the stack.
inline constexpr int kMostInserted = 256;

// Writes `largest` with sort_rows, whose kernel sweeps each row once. A long row is first cut down
// to its best blocks, which also shares it among threads.
//
// It leaves alone elements of 64 bits, so few that a pass for each costs less, and so many that
// sorting the row does. Run before ExpandSelections. Results are identical. Returns whether
// `function` changed.
bool SelectByInsertion(Function& function);

// Orders at most kMostInserted positions along the last axis, with that kernel.
Value SortByInsertion(Value positions);

}  // namespace frit::ir
