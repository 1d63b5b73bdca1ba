#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/ir/ir.h"

namespace frit::ir {

// The function's results from a few evaluations in which every instruction that a back end may
// round differently is disturbed by a few units in the last place, and zeros whose sign is open
// take each sign. Checks are ignored.
//
// Gives nothing where the IR leaves more than rounding open: when values come near overflow, or
// when a convolution's padding may meet a value that is not finite.
std::optional<std::vector<std::vector<Tensor>>> EvaluateWithNoise(
    const Function& function, std::span<const Tensor> arguments);

}  // namespace frit::ir
