#pragma once

#include <string>
#include <vector>

#include "codegen/ir/builder.h"

namespace frit::ir {

// A product of values that were widened from bytes or 16-bit floats. The second is weights.
struct NarrowCase {
  std::string name;
  Type left;
  Type right;
  Value (*body)(Value left, Value right);

  Function Build() const;
  // Long runs of each type's extremes, between random values.
  std::vector<Tensor> Arguments() const;
};

const std::vector<NarrowCase>& NarrowCases();

}  // namespace frit::ir
