#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit {

// Lays out the operands of products and convolutions for the tile kernel:
//
//   dot(a, b[k,n])  =>  dot(a, view(copy(b as [n / 16, k, 16])))
//
// so that a tile streams through one contiguous, zero-padded panel. Packing is ordinary IR: fusion
// writes its kernel, with whatever computes the operand, and the prepare step does it once for
// weights. An operand that changes is left in place if it is contiguous and little reused.
//
// Run last, since a copy hides its operand from other passes. Results are bit-identical.
bool PackOperands(ir::Function& function, const Target& target);

}  // namespace frit
