#pragma once

#include "codegen/lowering/op_context.h"

// Matrix products, for the ops that build on them. Each is linear in either operand, and takes its
// attributes from `op`; an adjoint is only transposed.
namespace frit::ops {

Value MatMul(const OpContext& op, Value a, Value b);
Value BatchMatMul(const OpContext& op, Value x, Value y);
// Of one or two operands.
Value Einsum(const OpContext& op, const Values& operands);

}  // namespace frit::ops
