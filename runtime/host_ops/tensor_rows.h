#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// Cutting and joining host tensors of any type along their first axis, for the containers that
// hold tensors: lists, arrays and queues.

// The rows, each without the first axis.
absl::StatusOr<std::vector<Tensor>> UnstackRows(const Tensor& tensor);
// Consecutive blocks of rows. `lengths` is a vector of integers that sum to the first extent.
absl::StatusOr<std::vector<Tensor>> SplitRows(const Tensor& tensor, const Tensor& lengths);

// Each part must have the shape `row_shape`, or else not be valid(), which stands for zeros.
absl::StatusOr<Tensor> StackRows(std::span<const Tensor> parts, DType dtype,
                                 const Shape& row_shape);
// The parts have the rank of `row_shape`. Where that has a negative extent, they are padded at the
// end, with zeros or empty elements, to the longest's.
absl::StatusOr<Tensor> StackPaddedRows(std::span<const Tensor> parts, DType dtype, Shape row_shape);
// The parts' rows must all have the shape `row_shape`. Gives the result and the parts' lengths.
absl::StatusOr<std::pair<Tensor, Tensor>> ConcatRows(std::span<const Tensor> parts, DType dtype,
                                                     const Shape& row_shape);

// The elementwise sum of two numeric tensors of one type and shape.
absl::StatusOr<Tensor> AddTensors(const Tensor& a, const Tensor& b);

// What both say of a shape, if they agree.
absl::StatusOr<PartialShape> MergeShapes(const PartialShape& a, const PartialShape& b);

}  // namespace frit
