#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// By name, a vector of string, float32 or int64.
using Features = absl::flat_hash_map<std::string, Tensor>;

// Reads a binary tf.train.Example. A feature that holds no list at all is left out.
absl::StatusOr<Features> ParseExample(absl::string_view bytes);

}  // namespace frit
