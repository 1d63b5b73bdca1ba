#include "codegen/ir/dims.h"

#include <algorithm>
#include <iterator>

namespace frit::ir {

Dims AxisRange(int64_t first, int64_t end) {
  Dims axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Dims SubDims(const Dims& dims, int64_t first, int64_t end) {
  return {dims.begin() + first, dims.begin() + end};
}

Dims SubDims(const Dims& dims, int64_t first) { return {dims.begin() + first, dims.end()}; }

Dims JoinDims(std::initializer_list<Dims> parts) {
  Dims joined;
  for (const Dims& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

Shape WithoutUnitAxes(const Shape& shape) {
  Shape kept;
  std::ranges::copy_if(shape, std::back_inserter(kept), [](int64_t extent) { return extent != 1; });
  return kept;
}

bool AllEqual(const Dims& values, int64_t expected) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == expected; });
}

AxisSplit SplitAround(const Shape& shape, int64_t first_axis, int64_t axis_count) {
  const std::span<const int64_t> extents = shape;
  return {NumElements(extents.first(first_axis)),
          NumElements(extents.subspan(first_axis, axis_count)),
          NumElements(extents.subspan(first_axis + axis_count))};
}

}  // namespace frit::ir
