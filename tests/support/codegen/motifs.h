#pragma once

#include <vector>

#include <functional>

#include "codegen/ir/builder.h"

// Pieces of models, for the tests of fusion, planning and the back ends.
namespace frit::ir {

// A function of f32 parameters of these shapes. Those from `first_stable` on are weights.
Function BuildFunction(const std::vector<Shape>& shapes,
                       const std::function<std::vector<Value>(const std::vector<Value>&)>& body,
                       size_t first_stable = SIZE_MAX);

Value MatMul(Value a, Value b);
// Both over the last axis.
Value Softmax(Value x);
Value Normalize(Value x);
// Pads so that a stride of 1 keeps the image's size.
Value SameConv(Value image, Value filter, int64_t stride = 1, int64_t groups = 1);
// Takes [length, heads * width] each.
Value Attention(Value q, Value k, Value v, int64_t heads);

// An attention and its backward pass, as TensorFlow's gradients spell it out.
struct TrainedAttention {
  bool is_causal = false;
  bool has_dropout = false;

  // Of the queries, keys, values and the result's gradient, each [batch, length, heads, width], and
  // then dropout's noise. Gives the result, and the gradients of the first three.
  std::vector<Value> Gradients(const std::vector<Value>& x) const;
};

}  // namespace frit::ir
