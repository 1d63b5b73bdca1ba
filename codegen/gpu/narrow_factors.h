#pragma once

#include "codegen/ir/ir.h"

namespace frit::gpu {

// Gives a dot or convolution its 16-bit operands back, and keeps its f32 result:
//
//   dot(transpose(convert(a)), convert(b))  =>  dot(transpose(a), b)
//
// Tensor cores take them as they are, and the widened copies need no memory. Both operands must
// come from one 16-bit type, through movement alone, or be constants that it holds exactly.
//
// Run last, since other passes expect operands of the result's type. Returns whether `function`
// changed.
bool NarrowFactors(ir::Function& function);

}  // namespace frit::gpu
