#include "codegen/evaluator/kernels.h"

namespace frit::ir::eval {
namespace {

// Applies the matrix to the windows along one spatial axis.
Tensor TransformAxis(const Tensor& x, const Tensor& matrix, const Window& window, int axis,
                     int64_t extent) {
  frit::Shape shape = x.shape();
  shape[axis + 1] = extent;
  Tensor result = Allocate({DType::kFloat64, shape});
  const AxisSplit split = SplitAround(x.shape(), axis + 1);
  const int64_t side = matrix.dim(0);
  const int64_t taps = matrix.dim(1);
  const std::span<double> to = result.mutable_elements<double>();
  for (int64_t i = 0; i < std::ssize(to); ++i) {
    const int64_t point = i / split.inner % extent;
    const int64_t line = i / split.inner / extent * split.extent;
    to[i] = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t from =
          (point / side * window.strides[axis]) + (tap * window.dilations[axis]) - window.low[axis];
      const double factor = matrix.elements<double>()[(point % side * taps) + tap];
      if (from < 0 || from >= split.extent || factor == 0) continue;
      to[i] += factor * x.elements<double>()[((line + from) * split.inner) + (i % split.inner)];
    }
  }
  return result;
}

}  // namespace

Tensor EvaluateTileTransform(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  const Tensor matrix = Converted(inputs[1], DType::kFloat64, pool);
  Tensor x = Converted(inputs[0], DType::kFloat64, pool);
  for (const int axis : {0, 1}) {
    x = TransformAxis(x, matrix, op.attrs<ConvAttrs>().window, axis,
                      op.type.shape[axis] * op.type.shape[axis + 3]);
  }
  const frit::Shape& shape = op.type.shape;
  const Tensor by_tile(x.dtype(), {shape[2], shape[3], shape[0], shape[4], shape[1], shape[5]},
                       x.buffer());
  return Converted(Transposed(by_tile, {2, 4, 0, 1, 3, 5}, pool), op.type.dtype, pool);
}

}  // namespace frit::ir::eval
