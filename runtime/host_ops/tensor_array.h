#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

// TensorFlow 1's array of tensors, each of which is written once. Thread-safe.
class TensorArray final : public Resource {
 public:
  static constexpr const char* kKind = "tensor array";

  struct Options {
    DType dtype = DType::kInvalid;
    PartialShape element_shape;
    bool grows = false;
    bool clears_after_read = false;
    bool has_identical_shapes = false;
    bool adds_writes = false;  // As a gradient does.
  };

  static absl::Status CheckSize(int64_t size);

  TensorArray(Options options, int64_t size) : options_(std::move(options)), elements_(size) {}
  const char* kind() const override { return kKind; }

  int64_t size() const;
  PartialShape element_shape() const;
  // Checks what an op expects of the elements, and remembers the shape.
  absl::Status Expect(DType dtype, const PartialShape& element_shape);

  absl::Status Write(int64_t index, Tensor value);
  // An element that was never written is zeros, if its shape is known.
  absl::StatusOr<Tensor> Read(int64_t index);

  // The array in which the backward pass `source` accumulates. This one can no longer grow.
  RefPtr<TensorArray> Gradient(const std::string& source);

 private:
  struct Element {
    Tensor value;
    std::optional<Shape> shape;  // Outlasts the value.
    bool was_read = false;
    bool was_cleared = false;
  };

  absl::Status CheckIndex(int64_t index) const;

  mutable std::mutex mutex_;
  Options options_;
  std::vector<Element> elements_;
  std::map<std::string, RefPtr<TensorArray>> gradients_;
};

}  // namespace frit
