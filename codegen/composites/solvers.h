#pragma once

#include "codegen/ir/builder.h"

namespace frit::ir {

// For batches of small square matrices, [..., n, n]. Each formula grows with n.

// The lower factor, from the lower half. That half is NaN if the matrix is not positive definite.
Value CholeskyFactor(Value matrix);

// x in `matrix` x = `sides`, from only one half of the matrix. Their batches broadcast.
Value SolveTriangular(Value matrix, Value sides, bool is_lower);

struct Inversion {
  Value inverse;
  Value least_pivot;  // [..., 1, 1], as a part of the largest element of its column.
};
// By Gauss and Jordan's elimination, with partial pivoting. A pivot that is not finite counts as 0.
Inversion Invert(Value matrix);

}  // namespace frit::ir
