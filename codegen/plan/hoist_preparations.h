#pragma once

#include <vector>

#include "codegen/ir/ir.h"

namespace frit {

// Work that depends only on weights, such as packing them, as a function with one result.
struct Preparation {
  // Either a parameter of the original function, or a constant.
  struct Source {
    int parameter = -1;
    Tensor constant;
  };

  ir::Function function;
  std::vector<Source> sources;  // For each of its parameters.
};

// Moves the work on stable values out of `function`, which gains a parameter for each preparation,
// after its own. Each stands alone, so that functions of other shapes that need the same value
// can share it. Views stay behind, as does work that would take much more memory than its sources.
std::vector<Preparation> HoistPreparations(ir::Function& function);

}  // namespace frit
