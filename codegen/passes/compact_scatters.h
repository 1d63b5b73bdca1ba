#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Keeps a few rows that are scattered over a large uniform array in a small table, when only
// elementwise work reads them. An embedding's gradient, in a dense optimiser, is the usual case:
//
//   scatter(zeros[m,d], indices[n], updates)  =>  gather(table[n + 1, d], slots[m])
//
// A row's slot is the position of the first index that names it, or else the last, untouched one.
// The gather fuses into its readers, so the large array is never written or read. Updates combine
// in the same order, and results are bit-identical.
//
// Run after Simplify, and simplify again. Returns whether `function` changed.
bool CompactScatters(Function& function);

}  // namespace frit::ir
