#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Moves the two parts of complex numbers together, where they are split only to be moved alike and
// joined again:
//
//   concat(gather(x[:,0], i), gather(x[:,1], i))  =>  gather(x, i)
//
// Run after Simplify, and simplify again. Results are identical. Returns whether `function`
// changed.
bool MovePairs(Function& function);

}  // namespace frit::ir
