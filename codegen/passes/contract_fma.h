#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// Fuses an f32 or f64 product into the sum or difference that alone reads it:
//
//   add(mul(a, b), c)  =>  fma(a, b, c)
//
// The product is then not rounded, so a term that would have cancelled it exactly leaves a residue
// of either sign, which a square root turns into NaN. These are left alone:
//
// - a difference of two products, and a sum of two that share a factor, as in a*b - a*b;
// - a square that is subtracted, as in mean(x*x) - mean*mean;
// - a difference with a minimum or maximum, as in x*y - max(x*y);
// - whatever has a last bit that matters (see rounding_sensitivity.h).
//
// Run last, and only for targets that have the instruction. Returns whether `function` changed.
bool ContractFma(Function& function);

}  // namespace frit::ir
