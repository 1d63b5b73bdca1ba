#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// Of an operand of a dot, in the order of their labels.
Dims SummedAxes(const Dims& labels, int result_rank);

// An operand of a dot or an ungrouped convolution, with labels as a dot's. An image keeps only its
// batch axis, as if each window covered it all.
struct Factor {
  // `product` may be of another function than its operand `value`.
  Factor(const Instruction& product, int side, Value value);

  Dims summed() const { return SummedAxes(labels, result_rank); }
  // Keeps the summed axes, with the extent 1.
  Value ReduceTerms(Opcode combine, Value x) const {
    return Reduce(combine, x, summed(), kKeepDims);
  }
  // What that gave, or a scalar, in a shape that broadcasts against the product.
  Value Aligned(Value reduced) const;

  Value value;
  Dims labels;
  int result_rank;
};

// How often a dot or a convolution reads each element of an operand, padding included.
Extent ReadsPerWeight(const Instruction& product, int side);

// Whether fetching that operand, if it is of floats, takes longer than the arithmetic.
bool WaitsForWeights(const Instruction& product, int side);

}  // namespace frit::ir
