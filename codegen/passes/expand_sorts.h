#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Writes arg_sort with elementwise, movement and reduce instructions, so that a back end needs no
// kernel for it. Elements become integers in the same order, made distinct by their positions.
// In a short run, each element's place is the number of smaller ones, which takes one reduce; a
// long run goes through a bitonic network of log(n)^2 / 2 elementwise stages.
//
// Run Simplify afterwards. Results are identical. Returns whether `function` changed.
bool ExpandSorts(Function& function);

// The same with a radix sort for long runs, which takes linear time but only one thread for each.
bool ExpandSortsByBytes(Function& function);

}  // namespace frit::ir
