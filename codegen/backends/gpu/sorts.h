#pragma once

#include "codegen/ir/builder.h"

// Sorts and selections, by way of sort_rows, for which a block of threads orders a row in shared
// memory. Each key has its position in the low half of a u64, which makes every order stable.
namespace frit::gpu {

inline constexpr int64_t kLongestBlockSort = 4096;

// Cuts each row of such a matrix into runs of `length`, and gives the `kept` smallest of each run
// as a row. The last run is filled up with all ones.
ir::Value SortRuns(ir::Value tagged, Extent length, Extent kept);
// Whole rows, of any length.
ir::Value SortTagged(ir::Value tagged);
// The same for one row whose keys are below `bound` or all ones, with work that is linear in its
// length. It takes more launches, so it pays only for a long row.
ir::Value SortByDigits(ir::Value tagged, Extent bound);

// Writes arg_sort as sorts of runs, and merges of those in which each element searches for its own
// source. Returns whether `function` changed.
bool SortInBlocks(ir::Function& function);

// Writes `largest` as sorts that each keep only the best of a run, until one run is left. It leaves
// to ExpandSelections the single largest, more than a thousand, and keys of 64 bits.
bool SelectInBlocks(ir::Function& function);

}  // namespace frit::gpu
