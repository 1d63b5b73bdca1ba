#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

// TensorFlow's first kind of quantised tensor: codes, with the reals that the least and the
// greatest stand for. Each formula rounds where TensorFlow's kernels do, so that the codes are the
// same.
namespace frit::ops {

struct CodeRange {
  Value min;
  Value max;
};

double LeastCode(DType codes);
double MostCode(DType codes);

Value RoundHalfAway(Value x);

// Between tensors, in the mode MIN_FIRST. Results lie within the type.
Value ToCodes(Value x, const CodeRange& range, DType codes);
Value FromCodes(Value codes, const CodeRange& range);

// The same for scalars, which TensorFlow computes in f64. The first gives an i32 that may lie
// outside the type.
Value ScalarToCode(Term x, const CodeRange& range, DType codes);
Value ScalarFromCode(Value code, const CodeRange& range);

// From i32 codes to u8 ones, in fixed point.
Value Requantize(Value codes, const CodeRange& from, const CodeRange& to);

// Of the i32 sums of products of two tensors of u8 codes.
CodeRange RangeOfProduct(const CodeRange& a, const CodeRange& b);

}  // namespace frit::ops
