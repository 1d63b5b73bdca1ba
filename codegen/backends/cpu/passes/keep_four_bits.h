#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Lets a few rows read large weights in the four bits that the graph unpacks them from, as Keras's
// int4 layers do:
//
//   dot(x, (convert(nibbles) - zeros) * steps)
//
// Which terms share a zero and a step is data, so the function assumes that aligned blocks do (see
// Assume), which the prepare step finds out. Sums that may be exact, or that are
// rounded to whole numbers, are left alone.
//
// Run after Simplify, and simplify again. Returns whether `function` changed.
bool KeepFourBits(Function& function);

}  // namespace frit::ir
