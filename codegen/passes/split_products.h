#pragma once

#include "codegen/ir/ir.h"
#include "codegen/passes/split_reductions.h"

namespace frit::ir {

// Cuts a dot with a small result and a long sum, such as a weight's gradient, into a batch of
// shorter ones and adds those up:
//
//   dot(a[k,m], b[k,n])  =>  reduce(dot(a[blocks,k/blocks,m], b[blocks,k/blocks,n])) axes=[0]
//
// That gives threads more tiles to share, and keeps each block's operands in cache. Only the first
// summed axis is cut, and only by a divisor. Shapes alone decide.
//
// Run before CanonicalizeReductions. Returns whether `function` changed.
bool SplitProductsFor(const SplitPolicy& policy, Function& function);
inline bool SplitProducts(Function& function) { return SplitProductsFor({}, function); }

}  // namespace frit::ir
