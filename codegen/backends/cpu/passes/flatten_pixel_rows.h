#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Lets a kernel treat a row of pixels with few channels as one contiguous run, where it would
// otherwise need a loop for each of the two axes, and so vectors of three:
//
//   pad(x[h,w,3]) low=[1,1,0]     =>  reshape(pad(reshape(x) : [h,w*3]) low=[1,3])
//   x[h,w,3] * broadcast(v[3])    =>  x * broadcast(copy(broadcast(v) : [w,3]))
//
// These are how an image enters most models. Work that reads a transposed or sliced value needs
// the two loops anyway, and a product's epilogue has its own, so they are left alone.
//
// Run last, since packing adds pads. Results are bit-identical. Returns whether `function` changed.
bool FlattenPixelRows(Function& function);

}  // namespace frit::ir
