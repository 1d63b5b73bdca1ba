#pragma once

#include "codegen/ir/builder.h"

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

// The same with a back end's own `sort` for runs that are longer than `longest_counted`. It takes
// [rows, n] integers of 32 bits, and gives the stable order of each row.
using LongSort = Value (*)(Value keys);
bool ExpandSortsWith(LongSort sort, int64_t longest_counted, Function& function);

// Integers of 32 or 64 bits that compare as arg_sort orders the elements.
Value OrderedKeys(Value x);
// For [rows, n] keys of type i32 or u32: u64 in the same order, whose low halves are the positions.
Value WithPositions(Value keys);
// What `largest` compares: `x`, with minus infinity for NaN.
Value RankedValues(Value x);

// Writes `largest` with reductions, gathers and arg_sort; see composites/selection.h. Run it first.
// Returns whether `function` changed.
bool ExpandSelections(Function& function);

}  // namespace frit::ir
