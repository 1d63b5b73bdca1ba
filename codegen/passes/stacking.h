#pragma once

#include <span>

#include "codegen/ir/builder.h"

namespace frit::ir {

// Values of one type, along a new first axis. Evenly spaced slices of one value, such as the steps
// of a sequence, give a view of that value and need no copy.
Value Stack(std::span<const Value> values);

}  // namespace frit::ir
