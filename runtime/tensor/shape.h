#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"

namespace frit {

// One integer per axis: extents, strides, axis numbers.
using Dims = absl::InlinedVector<int64_t, 6>;
using Shape = Dims;

inline int64_t NumElements(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

// For shapes that come from users: nothing if an extent is negative, or if the non-zero extents
// multiply to more than could ever be addressed.
std::optional<int64_t> CheckedNumElements(std::span<const int64_t> shape);

// In elements, with the last axis contiguous.
Dims RowMajorStrides(std::span<const int64_t> shape);

// NumPy's broadcasting; nothing if the shapes are incompatible.
std::optional<Shape> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b);

// "[2,3]".
std::string DimsToString(std::span<const int64_t> dims);

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

// What a graph says of a shape before it runs.
struct PartialShape {
  static constexpr int64_t kUnknown = -1;

  std::optional<Dims> dims;  // Absent if the rank is unknown.

  bool IsFullyKnown() const;
  bool Accepts(std::span<const int64_t> shape) const;
  std::string ToString() const;  // "[?,3]" or "<unknown>".
  bool operator==(const PartialShape&) const = default;
};

}  // namespace frit
