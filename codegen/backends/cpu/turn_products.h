#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit::ir {

// Swaps the operands of a product of a few rows by a large matrix that changes, and whose rows run
// along the depth, as weights do in the gradient of a layer's input:
//
//   dot(dy[m,k], w[n,k])  =>  transpose(dot(w, dy))
//
// Tiles read a left operand as it is, so only the two small matrices have to be turned.
//
// Run after Simplify. Returns whether `function` changed.
bool TurnProducts(Function& function, const Target& target);

}  // namespace frit::ir
