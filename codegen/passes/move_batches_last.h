#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Stores a loop's state with its long first axis last, where the axes after that are too short to
// fill a vector, as they are when a small system is mapped over a batch:
//
//   while (x: f32[256,2]) { x[:,0] * x[:,1] ... }  =>  while (x: f32[2,256]) { x[0] * x[1] ... }
//
// All in the loop that is connected to that state by ops which keep the batch apart changes with
// it. It does so only if more of that work goes across short axes than it takes to transpose what
// enters and leaves. Straight-line code is left to SplitIntoPlanes.
//
// Unlike the other passes, it takes a function with statements, so run it before Split. Only the
// order of sums changes. Returns whether `function` changed.
bool MoveBatchesLast(Function& function);

}  // namespace frit::ir
