#pragma once

#include "codegen/from_stablehlo/lowering/array.h"

// Slices at positions that are values, which constants often decide after all.
namespace frit::stablehlo {

// A constant, if a few cheap instructions make this small value from constants. Otherwise itself.
Value Folded(Value value);

// The starts are clamped to fit.
Value SliceFrom(Value x, std::vector<Value> starts, const Extents& sizes);
// The update that fills the last of an array's rows, as in an unrolled `scan`, joins them all.
Value UpdateFrom(Value x, Value update, std::vector<Value> starts);

}  // namespace frit::stablehlo
