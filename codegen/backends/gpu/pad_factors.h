#pragma once

#include "codegen/ir/ir.h"

namespace frit::gpu {

// Pads the odd width of a large product with zeros, so that its rows start on whole vectors:
//
//   dot(x[m,k], w[k,50257])  =>  slice(dot(x, pad(w)[k,50264]))
//
// The copy is made once for a weight, and otherwise only where the product uses each element so
// often that it hardly counts. That also leaves attention whole. Results are identical.
//
// Run last, as Simplify might undo it. Returns whether `function` changed.
bool PadFactors(ir::Function& function);

}  // namespace frit::gpu
