#pragma once

#include <span>

#include "codegen/evaluator/strided_copy.h"
#include "codegen/evaluator/support.h"

// One function for each kind of instruction. Each takes the operands' values, and those that take
// an instruction expect a result that is not empty. They throw when memory runs out.
namespace frit::ir::eval {

using Inputs = std::span<const Tensor>;

// elementwise.cc. An operand that is a broadcast may be given as the value that it broadcasts.
Tensor EvaluateElementwise(const Instruction& op, Inputs inputs, ThreadPool* pool);
Tensor Converted(const Tensor& x, DType dtype, ThreadPool* pool);

// movement.cc
Placement BroadcastPlacement(const Instruction& broadcast);
Tensor Filled(const Tensor& scalar, const frit::Shape& shape, ThreadPool* pool);
// Returns `x` under its new shape if no element moves.
Tensor Transposed(const Tensor& x, const Dims& axes, ThreadPool* pool);
Tensor EvaluateMovement(const Instruction& op, Inputs inputs, ThreadPool* pool);

// reductions.cc
Tensor EvaluateReduce(const Instruction& op, const Tensor& input, ThreadPool* pool);
Tensor EvaluateReduceWindow(const Instruction& op, const Tensor& input, ThreadPool* pool);
Tensor EvaluateWindowWinner(const Instruction& op, const Tensor& input, ThreadPool* pool);
Tensor EvaluateScan(const Instruction& op, const Tensor& input, ThreadPool* pool);
Tensor EvaluateSortByByte(const Instruction& op, const Tensor& input);
Tensor EvaluateSortRows(const Instruction& op, const Tensor& input);
Tensor EvaluateLargest(const Instruction& op, const Tensor& input, ThreadPool* pool);
Tensor EvaluateArgSort(const Instruction& op, const Tensor& input, ThreadPool* pool);

// dot.cc and convolution.cc, for operands of type f32, f64 or u64 that are not empty.
Tensor EvaluateDot(const Instruction& op, const Tensor& lhs, const Tensor& rhs, ThreadPool* pool);
Tensor EvaluateConvolution(const Instruction& op, const Tensor& a, const Tensor& b,
                           ThreadPool* pool);

// tile_transform.cc
Tensor EvaluateTileTransform(const Instruction& op, Inputs inputs, ThreadPool* pool);

// check.cc
absl::Status EvaluateCheck(const Instruction& op, Inputs inputs);

}  // namespace frit::ir::eval
