#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Computes only the part of a value that its readers need. A slice or a strided window crops or
// strides its producer, and so on up through elementwise work, movement, gathers, reductions,
// products and convolutions:
//
//   conv(max(conv(x, a), 0), b) sizes=[1,1] strides=[2,2]
//     =>  conv(max(conv(x, a) strides=[2,2], 0), b) sizes=[1,1]
//
// The part is one evenly spaced range along each axis, which covers all the readers. Left alone are
// values of which more than three quarters is read, and stable ones, which plans of every shape
// share. A check reads all of its operands, so no error is lost.
//
// Run after Simplify, and simplify again. Returns whether `function` changed.
bool RemoveUnreadElements(Function& function);

}  // namespace frit::ir
