#pragma once

#include "codegen/ir/builder.h"

// What follows from the `winners` of a window over an array of `shape`; see Opcode::kWindowWinner.
namespace frit::ir {

// Where each lies among that array's elements, or -1 if its window has none.
Value PlacesOfWinners(Value winners, const Window& window, const Shape& shape, DType index);

// Sums the element of `prizes` for each position of an undilated window where its winner lies, in
// the order of the positions.
Value AwardToWinners(Value prizes, Value winners, const Window& window, const Shape& shape);

}  // namespace frit::ir
