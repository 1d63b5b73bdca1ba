#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// Up to this k, a pass for each of the k largest costs less than ordering anything.
inline constexpr int64_t kMostSelectedInPasses = 8;

// The positions of the k largest along the last axis, in order. Of equal elements the first comes
// first. `x` has no NaN, and k is from 1 to that axis's extent. It reads a long row about once.
Value PositionsOfLargest(Value x, int64_t k);

struct Selector {
  Value (*select)(Value x, int64_t k);  // As PositionsOfLargest.
  Value (*sort)(Value positions);       // Ascending, along the last axis.
};

// The same from the k blocks whose own largest are largest, since those hold them all. The blocks
// keep their order, so that ties go as they would in the row.
Value SelectByBlocks(Value x, int64_t k, int64_t block, const Selector& selector);

// The size that leaves about as many blocks as candidates.
int64_t BalancedBlock(Extent length, int64_t k);

}  // namespace frit::ir
