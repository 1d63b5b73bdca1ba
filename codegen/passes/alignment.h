#pragma once

#include <cstdint>

#include "codegen/ir/ir.h"

namespace frit::ir {

// For an operand axis that each result element may read all of.
inline constexpr int64_t kUnaligned = -1;

// For each axis of an operand, the result axis whose position decides what is read along it. A
// slice, pad or window also shifts or widens what it reads. Nothing is aligned in a reshape.
Dims Alignment(const Instruction& op, int operand);

}  // namespace frit::ir
