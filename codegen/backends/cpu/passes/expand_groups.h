#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Gives a grouped convolution one of the two forms that have tiles. With many features in a group,
// it is a batch of products, one for each group. With few, each input channel is repeated for the
// features that read it, and it is a depthwise convolution with one more spatial axis:
//
//   conv(x[n,h,w,g*c], f[i,j,c,o])  =>  conv(repeated[n,h,c,w,o], f[i,c,j,1,o]) groups=o
//
// No group meets another's numbers, so an infinity stays in its own. Returns whether `function`
// changed.
bool ExpandGroups(Function& function);

}  // namespace frit::ir
