#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// A box within a larger tensor.
struct TensorSlice {
  Shape full_shape;
  Dims starts;
  Shape extents;
};

// Reads the `shape_and_slice` of SaveV2 and RestoreV2: "4 6 0,2:-" is rows 0 and 1 of a [4,6].
absl::StatusOr<TensorSlice> ParseTensorSlice(absl::string_view text);

// TensorFlow's tensor bundle: `<prefix>.index` and its data shards. Checksums are verified, and
// errors name the file.
class CheckpointReader {
 public:
  static absl::StatusOr<std::unique_ptr<CheckpointReader>> Open(const std::string& prefix);
  virtual ~CheckpointReader() = default;

  // Sorted.
  virtual std::vector<std::string> Keys() const = 0;
  // Both assemble a tensor that was saved in slices.
  virtual absl::StatusOr<Tensor> Read(const std::string& key) = 0;
  virtual absl::StatusOr<Tensor> ReadSlice(const std::string& key, const TensorSlice& slice) = 0;
};

}  // namespace frit
