#pragma once

#include <optional>

#include "codegen/kernel/kernel.h"
#include "runtime/gpu/matrix_library.h"
#include "runtime/program/step.h"

namespace frit::gpu {

struct LibraryProduct {
  MatrixProduct product;
  BufferRef lhs;
  BufferRef rhs;
  BufferRef result;
};

// The step as a call of cuBLASLt, if it is a large product of aligned matrices and does no other
// work but round the result. Shapes alone decide. `kernel` is the step's, batch or not.
std::optional<LibraryProduct> FindLibraryProduct(const Kernel& kernel, const PlanStep& step);

}  // namespace frit::gpu
