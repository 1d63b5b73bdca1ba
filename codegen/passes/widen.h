#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Computes every reduce, reduce_window and scan of 16-bit floats in f32:
//
//   reduce(x) : f16  =>  convert(reduce(convert(x)) : f32) : f16
//
// That is what they mean anyway, and it spares the back ends a second accumulator type. Run before
// the passes that split reductions. Returns whether `function` changed.
bool WidenHalfReductions(Function& function);

// Converts the factors of every product to its accumulator's type:
//
//   dot(a : f16, b : f16) : f32  =>  dot(convert(a), convert(b)) : f32
//
// For a back end that has no instructions for narrow factors. Weights are then converted once, as
// they are packed. Returns whether `function` changed.
bool WidenFactors(Function& function);

}  // namespace frit::ir
