#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Leaves each reduce over one run of adjacent axes, which kernels see as [outer, extent, inner]:
//
//   reduce(x) axes=[0,2,3]  =>  reduce(reduce(x) axes=[2,3]) axes=[0]
//
// The largest run goes first, so that the least is stored between them. A run of at most four
// elements becomes slices combined elementwise, which fuse with anything and fill their vectors.
// A long reduce of bools runs on bytes.
//
// Run after Simplify, which does not undo it. Returns whether `function` changed.
bool CanonicalizeReductions(Function& function);

}  // namespace frit::ir
