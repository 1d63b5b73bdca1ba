#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/checkpoints/tensor_slice.h"

namespace frit {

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

struct CheckpointEntry {
  std::string key;
  Tensor value;                      // Plain elements or strings, on the host.
  std::optional<TensorSlice> slice;  // If `value` is only a piece.
};

// Writes one shard and its index, creating the directory. Wherever the process or the machine
// stops, `prefix` names either the checkpoint that it named before, or the new one.
absl::Status WriteCheckpoint(const std::string& prefix,
                             const std::vector<CheckpointEntry>& entries);

// Combines checkpoints into one, which takes over their data files. As safe as WriteCheckpoint.
absl::Status MergeCheckpoints(const std::vector<std::string>& sources, const std::string& prefix);

}  // namespace frit
