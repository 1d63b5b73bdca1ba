#pragma once

#include <optional>

#include "codegen/ir/builder.h"

// What follows from the formula of some integers, however many they are.

namespace frit::ir {

// Whether the bounds of the integers that it compares show every element to be true.
bool HoldsByBounds(Value condition);

// Of elements that, in row-major order, go up or down in equal steps.
struct Steps {
  Extent first;
  Extent step;
};
std::optional<Steps> StepsOf(Value integers);

// Of elements that go up or down in equal steps along each axis.
struct Grid {
  Extent first;
  Extents steps;
};
std::optional<Grid> GridOf(Value integers);

}  // namespace frit::ir
