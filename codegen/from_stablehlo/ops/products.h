#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/from_stablehlo/lowering/op_context.h"

namespace frit::stablehlo {

// A product of two arrays of any types, given one of two real arrays of one type.
Array Multiply(const Array& lhs, const Array& rhs, DType result,
               absl::FunctionRef<Value(Value, Value)> product);

// Tells the lowering if a dot or a convolution asks for the highest precision.
void NotePrecision(const OpContext& op);

}  // namespace frit::stablehlo
