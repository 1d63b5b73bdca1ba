#pragma once

#include <cstdint>

#include "codegen/evaluator/support.h"

namespace frit::ir::eval {

// Element i of a box lies at `offset + i * strides` in its buffer, counted in elements.
struct Placement {
  int64_t offset = 0;
  Dims strides;
};

inline Placement Dense(const frit::Shape& shape) { return {0, RowMajorStrides(shape)}; }

// Copies a box from one placement to another. Nearly all movement is one of these.
class StridedCopy {
 public:
  StridedCopy(DType dtype, const frit::Shape& box, const Placement& from, const Placement& to);

  void Run(const void* source, void* destination, ThreadPool* pool) const;

  // Copies `count` elements from the `begin`th on, in row-major order. `destination` is the address
  // that element `destination_base` of the whole destination would have.
  void RunRange(const void* source, void* destination, int64_t destination_base, int64_t begin,
                int64_t count) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t from_stride;
    int64_t to_stride;
  };

  int width_;
  int64_t size_;
  int64_t from_offset_;
  int64_t to_offset_;
  // Innermost first, with contiguous neighbours merged. Never empty.
  absl::InlinedVector<Axis, 6> axes_;
};

}  // namespace frit::ir::eval
