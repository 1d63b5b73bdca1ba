#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Divides f32 and f64 by a small constant, or a broadcast of one, by multiplying:
//
//   div(x, 3)  =>  mul(x, 0.33333334)
//
// The quotient may change in its last bit. Left alone are divisors whose reciprocal is not a normal
// number, and quotients whose last bit matters (see rounding_sensitivity.h).
//
// Part of Simplify. Returns whether `function` changed.
bool MultiplyByReciprocals(Function& function);

}  // namespace frit::ir
