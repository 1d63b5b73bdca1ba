#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// The positions of the k largest along the last axis, in order. Of equal elements the first comes
// first. `x` has no NaN, and k is from 1 to that axis's extent. It reads a long row about once.
Value PositionsOfLargest(Value x, int64_t k);

}  // namespace frit::ir
