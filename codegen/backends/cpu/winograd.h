#pragma once

#include "codegen/ir/ir.h"
#include "codegen/target/target.h"

namespace frit {

// Computes 3 by 3 convolutions of f32 with unit steps, and both their gradients, by Winograd's
// method wherever a model of their cost says that it pays:
//
//   conv(x, w)  =>  A' [ dot(B' x B, G w G') ] A
//
// on tiles of 2 by 2 or 4 by 4 outputs, which need 2.25 or 4 times fewer multiplications. The last
// step checks each result, and sums it directly if its tile holds an infinity or a NaN, or if it is
// what remains of much larger neighbours. It sums all of them directly if the filter turns out to
// be of small whole numbers. A convolution that is rounded to an integer is left alone.
bool UseWinograd(ir::Function& function, const Target& target);

}  // namespace frit
