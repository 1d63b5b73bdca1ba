#pragma once

#include <vector>

#include "codegen/ir/ir.h"

namespace frit::ir {

enum class Comparisons : bool { kIgnored, kCounted };

// By id, the floats whose last bit can decide something: those that reach a floor, a comparison, a
// conversion to an integer or the like, by way of only correctly rounded arithmetic and movement.
// floor(49 / 49) is 1, but floor(49 * (1 / 49)) is 0 in f64, so passes that change rounding leave
// these alone.
std::vector<bool> FindRoundingSensitive(const Function& function,
                                        Comparisons comparisons = Comparisons::kCounted);

}  // namespace frit::ir
