#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Computes every dot, convolution (gradients too), reduce, reduce_window and scan of 16-bit floats
// in f32:
//
//   dot(a, b) : f16  =>  convert(dot(convert(a), convert(b)) : f32) : f16
//
// That is what they mean anyway, and it spares the back ends a second accumulator type.
//
// Run before the passes that split reductions. Returns whether `function` changed.
bool WidenHalfProducts(Function& function);

}  // namespace frit::ir
