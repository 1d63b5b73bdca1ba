#pragma once

#include "codegen/backends/llvm/expr.h"
#include "runtime/tensor/dtype.h"

namespace frit::math {

constexpr bool IsNarrowFloat(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

// The IR's `convert`, between the types of ElementwiseEmitter::RegisterType.
Expr Convert(Expr x, DType from, DType to);

}  // namespace frit::math
