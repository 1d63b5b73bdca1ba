#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Folds a transpose into the labels of the dot that it alone reads:
//
//   transpose(dot(a, b) lhs=[0,1,3] rhs=[0,3,2]) axes=[1,0,2]  =>  dot(a, b) lhs=[1,0,3]
//   rhs=[1,3,2]
//
// A transpose that moves the last axis is left alone, since kernels store along that axis.
//
// Part of Simplify. Returns whether `function` changed.
bool AbsorbResultTransposes(Function& function);

}  // namespace frit::ir
