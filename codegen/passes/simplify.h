#pragma once

#include "codegen/ir/ir.h"

namespace frit::ir {

// A kernel reports only which check failed, so the values in the message need not be computed.
enum class CheckDetails : bool { kKeep, kDrop };

// Folds constants, merges equal instructions, applies algebraic identities, collapses chains of
// movement, and computes before broadcasting rather than after. Repeats until nothing changes.
//
// NaN, infinities and checks are all kept, and results agree to rounding. No instruction is left
// with an empty operand, and the only empty values are constants. A `copy` is never removed or
// looked through. Returns whether `function` changed.
bool Simplify(Function& function, CheckDetails details);
inline bool Simplify(Function& function) { return Simplify(function, CheckDetails::kKeep); }

// Only folds constants, and drops the checks that then hold. Simplify compares each constant that
// it makes with all the others, and for arithmetic on shapes each comparison is a family's guard.
// After this it meets only the results.
bool FoldShapeArithmetic(Function& function);

}  // namespace frit::ir
