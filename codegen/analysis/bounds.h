#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// Values that broadcast against another and enclose it, NaN apart. Either may be absent.
struct Bounds {
  Value least;
  Value most;

  // Whether the lower one is a constant that says so.
  bool IsNonnegative() const;
};

// Scalar bounds, built beside `x`, if it was clamped and has since been only scaled, shifted,
// rounded or moved. That is how a ReLU ends, and simulated quantisation.
Bounds FindBounds(Value x);

}  // namespace frit::ir
