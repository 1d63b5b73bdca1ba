#pragma once

#include "codegen/lowering/op_context.h"

// The activations that fused ops also apply.
namespace frit::ops {

Value Relu(Value x);
Value Relu6(Value x);
Value Elu(Value x);
Value LeakyRelu(Value x, float alpha);

}  // namespace frit::ops
