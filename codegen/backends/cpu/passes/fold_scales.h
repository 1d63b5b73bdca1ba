#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Folds the stable scales and shifts that follow a product or convolution, such as a bias and a
// batch normalisation, into its stable weights and one bias:
//
//   (conv(x, w) + b) * s + t  =>  conv(x, w * s) + (b * s + t)
//
// The prepare step scales the weights as it packs them, and stores only the packed result. An
// infinite scale would turn infinite results into NaN, so the function assumes that there is none
// (see Assume); that too is worked out in the prepare step. Left alone are 16-bit floats,
// intermediate values that something else reads, results whose last bit matters (see
// rounding_sensitivity.h), and weights that are shared, which would then be stored twice.
//
// Run after Simplify, and simplify again. Returns whether `function` changed.
bool FoldScales(Function& function);

}  // namespace frit::ir
