#pragma once

#include <vector>

#include "codegen/ir/builder.h"

namespace frit::ir {

struct KernelCase {
  const char* name;
  std::vector<Shape> shapes;
  Value (*body)(const std::vector<Value>& parameters);

  Function Build() const;
};

// Small functions that between them reach each schedule of each back end.
const std::vector<KernelCase>& KernelCases();

}  // namespace frit::ir
