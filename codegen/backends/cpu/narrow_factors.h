#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit::ir {

// Lets products read the narrow values that their operands were widened from:
//
// - bytes with zero points, in the types that the target multiplies exactly;
// - bfloat16, where the target multiplies that;
// - large weights that few rows read, with their scales and zero points moved to the result.
//
// Simplify must not follow it. Returns whether `function` changed.
bool NarrowFactors(Function& function, const Target& target);

}  // namespace frit::ir
