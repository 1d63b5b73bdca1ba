#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Takes the quick way to a value where nothing can see its last bit, and the careful way where
// something can (see rounding_sensitivity.h):
//
//                   quick                   careful
//   div(x, 3)       mul(x, 0.33333334)      as it is
//   pow(x, 3)       x * x * x               those products in f64, or for f64 as it is
//   floor(log(x))                           the logarithm in f64, so that f32 gets the nearest
//
// Part of Simplify. Returns whether `function` changed.
bool ChooseRounding(Function& function);

}  // namespace frit::ir
