#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "runtime/tensor/dtype.h"

namespace frit {

// InvalidArgument, as in TensorFlow, beyond CurrentLimits().
absl::Status CheckRankLimit(size_t rank);

// Fails if no tensor can have this shape, or if it is beyond CurrentLimits().
absl::Status CheckTensorLimits(DType dtype, std::span<const int64_t> shape);

}  // namespace frit
