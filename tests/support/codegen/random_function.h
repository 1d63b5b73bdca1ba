#pragma once

#include <cstdint>

#include "codegen/ir/ir.h"

namespace frit::ir {

// A function drawn from all the opcodes and element types, and from the motifs of real models, with
// extents around the vector widths, shared values, stable parameters and several results.
//
// Only values that every back end must compute bit for bit reach a comparison, a rounding or an
// index, so the results depend continuously on rounding errors.
Function RandomFunction(uint64_t seed);

}  // namespace frit::ir
