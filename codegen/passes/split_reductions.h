#pragma once

#include <cstdint>

#include "codegen/ir/ir.h"

namespace frit::ir {

// Which reductions have too few outputs to keep a machine busy. For a reduce of
// [outer, extent, inner], the outputs are outer * inner and a slab is extent * inner elements.
struct SplitPolicy {
  int64_t few_row_outputs = 64;  // Where inner is 1.
  // Elsewhere. Blocks of whole rows also read memory in order, which strips of columns do not.
  int64_t few_column_outputs = 8192;
  int64_t large_slab = int64_t{1} << 15;
  int64_t least_block_elements = int64_t{1} << 13;
  int64_t most_blocks = 128;
  // Of all the partial results of a dot that SplitProducts cuts. On a CPU they must stay in cache.
  int64_t most_partial_products = int64_t{1} << 19;
};

// Splits a reduce with few outputs and large slabs into blocks, which threads can share:
//
//   reduce(x : [n])  =>  reduce(reduce(reshape(x) : [blocks, n / blocks]) axes=[1])
//
// Where no fitting number of blocks divides the extent, it is padded with the identity. Axes are
// never merged, so broadcasts in `x` still fuse. Only shapes decide, so the order of summation does
// not depend on the number of threads.
//
// Run after CanonicalizeReductions; Simplify does not undo it. Returns whether `function` changed.
bool SplitReductions(Function& function, const SplitPolicy& policy);

}  // namespace frit::ir
