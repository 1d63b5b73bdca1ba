#pragma once

#include <map>

#include "codegen/from_tensorflow/lowering/op_context.h"

// For ops whose axes are given by a serialised message of dimension numbers.
namespace frit::ops {

// The integers in the op's `dimension_numbers`, by the number of their field.
std::map<uint32_t, Dims> DimensionNumbers(const OpContext& op);

// The permutations that take a convolution's tensors to the IR's layout.
struct ConvLayout {
  // The fields of each tensor's first axis in that layout, its spatial axes, and its last.
  struct Fields {
    uint32_t first;
    uint32_t spatial;
    uint32_t last;
  };

  // Without dimension numbers, channels come first.
  ConvLayout(const OpContext& op, Fields of_input, Fields of_filter, Fields of_output);

  // The result is in the IR's layout. `window` is complete but for its sizes, and `gaps` dilate
  // the input.
  Value Convolve(Value x, Value weights, Window window, const Extents& gaps, int64_t groups) const;
  // Such a result in the op's layout.
  Value Restore(Value result) const;

  Dims input;
  Dims filter;
  Dims output;
};

}  // namespace frit::ops
