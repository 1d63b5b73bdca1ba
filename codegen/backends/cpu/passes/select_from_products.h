#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit::ir {

// Fuses a selection with the product that scores many items for many queries, so that the scores
// never reach memory:
//
//   largest(f(dot(queries, items)))  =>  the maximum of each block of items, chained to the
//   product;
//                                        then the scores of each query's best blocks, made again
//
// `f` is any elementwise work on the product and broadcasts. It leaves alone scores that anything
// else reads, that L2 holds, or of which too many would be made again.
//
// Run before ExpandSelections. Returns whether `function` changed.
bool SelectFromProducts(Function& function, const Target& target);

}  // namespace frit::ir
