#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/composites/complex.h"

namespace frit::ir {

// Extends `product`, which is linear in each of its real operands. That takes four real products,
// but where one array dwarfs the other two, it is gone through once, with its parts side by side.
Complex ComplexProduct(Complex a, Complex b, absl::FunctionRef<Value(Value, Value)> product);

}  // namespace frit::ir
