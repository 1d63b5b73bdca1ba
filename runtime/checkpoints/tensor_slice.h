#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// A box within a larger tensor.
struct TensorSlice {
  // Checkpoints tell an axis that is taken whole from one whose range happens to cover it.
  static constexpr int64_t kWholeAxis = -1;

  Shape full_shape;
  Dims starts;
  Dims lengths;  // Or kWholeAxis.

  static TensorSlice Whole(const Shape& shape);
  Shape shape() const;
  bool IsInBounds() const;
};

// Reads the `shape_and_slice` of SaveV2 and RestoreV2: "4 6 0,2:-" is rows 0 and 1 of a [4,6].
absl::StatusOr<TensorSlice> ParseTensorSlice(absl::string_view text);

// The key under which a checkpoint holds this piece of the tensor `name`.
std::string SliceKey(absl::string_view name, const TensorSlice& slice);

// What two slices of one tensor have in common, which may be empty.
TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b);

// Copies the common elements between tensors that hold the two slices.
void CopyIntersection(const Tensor& source, const TensorSlice& source_slice, Tensor& destination,
                      const TensorSlice& destination_slice);

}  // namespace frit
