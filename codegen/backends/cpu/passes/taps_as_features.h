#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// A convolution to a few features, such as a picture's colours, leaves most of a tile's lanes idle.
// This gives each tap along the last spatial axis features of its own, and then adds those up:
//
//   conv(x, f[i,j,c,o])  =>  sum over j of y[n,h,w + j,j,o],  y = conv(x, f[i,1,c,j*o])
//
// Returns whether `function` changed.
bool TapsAsFeatures(Function& function);

}  // namespace frit::ir
