#pragma once

#include <initializer_list>

#include "codegen/ir/extent.h"
#include "runtime/tensor/shape.h"

// Lists of axes, labels and extents.

namespace frit {

// As Dims, of numbers that may be traced. Turning it into Dims pins them.
class Extents : public absl::InlinedVector<Extent, 4> {
 public:
  using InlinedVector::InlinedVector;
  Extents(const Dims& dims) : InlinedVector(dims.begin(), dims.end()) {}
  operator Dims() const { return {begin(), end()}; }

  Dims In(std::span<const int64_t> values) const;

  friend bool operator==(const Extents& a, const Extents& b) { return std::ranges::equal(a, b); }
  friend bool operator!=(const Extents& a, const Extents& b) { return !(a == b); }
};

// As for Dims.
inline Extent NumElements(std::span<const Extent> shape) {
  Extent count = 1;
  for (const Extent extent : shape) count *= extent;
  return count;
}
std::optional<Extent> CheckedNumElements(std::span<const Extent> shape);
Extents RowMajorStrides(std::span<const Extent> shape);
std::optional<Extents> BroadcastShapes(std::span<const Extent> a, std::span<const Extent> b);
std::string DimsToString(std::span<const Extent> dims);

bool Accepts(const PartialShape& declared, const Extents& shape);

// Nothing if it overflows.
std::optional<Extent> Checked(Arithmetic op, Extent a, Extent b);

namespace ir {

using Shape = Extents;

// first, first + 1, ..., end - 1.
Dims AxisRange(int64_t first, int64_t end);

// dims[first:end], and dims[first:].
Extents SubDims(const Extents& dims, int64_t first, int64_t end);
Extents SubDims(const Extents& dims, int64_t first);

Extents JoinDims(std::initializer_list<Extents> parts);

Shape WithoutUnitAxes(const Shape& shape);

bool AllEqual(const Extents& values, int64_t expected);

// A shape seen as [outer, extent, inner], where `extent` covers a run of axes.
struct AxisSplit {
  Extent outer;
  Extent extent;
  Extent inner;
};
AxisSplit SplitAround(const Shape& shape, int64_t first_axis, int64_t axis_count = 1);

}  // namespace ir
}  // namespace frit
