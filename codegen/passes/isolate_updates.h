#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Stores a small update before it is written to the large array that it was computed from:
//
//   scatter(x, i, f(gather(x, j)))  =>  scatter(x, i, copy(f(gather(x, j))))
//
// One kernel that both read and wrote `x` could not work in place, and would need a copy of it all.
//
// Run last. Returns whether `function` changed.
bool IsolateUpdates(Function& function);

}  // namespace frit::ir
