#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Gives each position along a short last axis, such as a pixel's colours or a particle's
// coordinates, an array of its own, so that vectors run along a long axis without leaping:
//
//   mul(x[h,w,3], y[h,w,3])  =>  concat(mul(x[:,:,0], y[:,:,0]), mul(x[:,:,1], y[:,:,1]), ...)
//
// Simplify then cancels each concat against the slices that read it, so planes are interleaved only
// where they leave the connected stretch of such work. A stretch is split if it goes across the
// short axis, by slices, broadcasts, reductions, gathers or windows, more than it is entered and
// left. Plain elementwise work is one flat loop already, and stays.
//
// Run after WidenHalfProducts and Simplify, and simplify again. Returns whether `function` changed.
bool SplitIntoPlanes(Function& function);

}  // namespace frit::ir
