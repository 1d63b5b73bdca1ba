#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Moves a sum of products into one product, whose tiles keep it in registers. The gradient of a
// weight that several batch entries, or several turns of a recurrence, have used is such a sum:
//
//   reduce(dot(a[b,k,m], g[b,k,n]) : [b,m,n]) axes=[0]  =>  dot(a, g) : [m,n]
//   dot(a0, g0) + dot(a1, g1) + ...                     =>  dot(stack(a...), stack(g...))
//
// Left alone are products that something else reads, those of 16-bit floats, which round in
// between, axes that only one factor has, and operands that cost more to stack than is saved.
//
// Run after Simplify and before SplitProducts. Returns whether `function` changed.
bool MergeSummedProducts(Function& function);

}  // namespace frit::ir
