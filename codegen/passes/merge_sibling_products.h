#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Multiplies short operands by the matrix that they share in one product, which streams the matrix
// once instead of once for each. The input products of an unrolled recurrence are the usual case:
//
//   dot(x[0], w), dot(x[1], w), ...  =>  y[0], y[1], ...  where y = dot(x, w)
//
// A product whose operand may depend on an earlier sibling, as a recurrent one's does, stays apart.
//
// Run after Simplify, and simplify again. Returns whether `function` changed.
bool StackShortProducts(Function& function);

// Joins the stable weights of products or convolutions that read the same input and have too few
// columns to fill a tile, as a model's heads do:
//
//   dot(x, a[k,4]), dot(x, b[k,10])  =>  y[:,:4], y[:,4:]  where y = dot(x, concat(a, b))
//
// Their epilogues become passes of their own over the few columns, so only long sums are joined.
// Wider products are efficient as they are, and keep their epilogues.
//
// Run after FoldScales, and simplify again. Returns whether `function` changed.
bool JoinNarrowProducts(Function& function);

}  // namespace frit::ir
