#pragma once

#include <initializer_list>

#include "runtime/tensor/shape.h"

// Lists of axes, labels and extents.
namespace frit::ir {

// first, first + 1, ..., end - 1.
Dims AxisRange(int64_t first, int64_t end);
// dims[first:end], and dims[first:].
Dims SubDims(const Dims& dims, int64_t first, int64_t end);
Dims SubDims(const Dims& dims, int64_t first);
Dims JoinDims(std::initializer_list<Dims> parts);
Shape WithoutUnitAxes(const Shape& shape);
bool AllEqual(const Dims& values, int64_t expected);

// A shape seen as [outer, extent, inner], where `extent` covers a run of axes.
struct AxisSplit {
  int64_t outer;
  int64_t extent;
  int64_t inner;
};
AxisSplit SplitAround(const Shape& shape, int64_t first_axis, int64_t axis_count = 1);

}  // namespace frit::ir
