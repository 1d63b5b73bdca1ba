#pragma once

#include "codegen/composites/pooling.h"

namespace frit::ir {

// Whether the window is undilated, and so small that a formula can name each of its taps.
bool HasFewTaps(const Sliding& sliding);

// For such a window: adds each element of `gradient` where the first of the largest elements of `x`
// lies under its window. Nothing is larger than a NaN that comes first, and any other is passed
// over.
Value MaxPoolGradientByTaps(Value x, Value gradient, const Sliding& sliding);

}  // namespace frit::ir
