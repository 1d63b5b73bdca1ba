#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "runtime/tensor/dtype.h"

namespace frit {

// InvalidArgument, as in TensorFlow, beyond CurrentLimits().
absl::Status CheckRankLimit(size_t rank);

// Fails if no tensor can have this shape, or if it is beyond CurrentLimits().
absl::Status CheckTensorLimits(DType dtype, std::span<const int64_t> shape);

// For bookkeeping whose length a graph chooses, which may take no more than a tensor. An empty
// tensor can have any number of rows, so its extents need this too.
absl::Status CheckItemLimit(int64_t count, size_t item_bytes);

template <typename T>
absl::Status ResizeWithinLimits(std::vector<T>& items, int64_t count) {
  absl::Status status = CheckItemLimit(count, sizeof(T));
  if (status.ok()) items.resize(count);
  return status;
}

}  // namespace frit
