#pragma once

#include <utility>

#include "codegen/from_stablehlo/lowering/op_context.h"

// What `reduce` and `reduce_window` share.
namespace frit::stablehlo {

// The op's arrays, which have one shape, and a scalar of each one's type.
std::pair<Arrays, Arrays> ReducedAndInitial(const OpContext& op);

bool IsIdentity(const Array& initial, Opcode combine);

}  // namespace frit::stablehlo
