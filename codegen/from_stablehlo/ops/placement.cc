#include "codegen/from_stablehlo/ops/placement.h"

namespace frit::stablehlo {
namespace {

// In a signed type that holds every position up to `limit`, and all of the indices that matter.
Value SignedIndices(Value indices, Extent limit) {
  if (indices.dtype() == DType::kUInt64) indices = Min(indices, limit);
  const bool is_wide = ByteWidth(indices.dtype()) == 8 || indices.dtype() == DType::kUInt32;
  return Convert(indices, is_wide ? DType::kInt64 : IndexTypeFor(limit));
}

}  // namespace

Placement::Placement(const Extents& operand, Extents sizes, Value indices, const Numbers& numbers)
    : function_(indices.function()),
      operand_(operand),
      sizes_(std::move(sizes)),
      starts_(operand.size()) {
  const int vector_axis = numbers.index_vector_axis;
  if (vector_axis == indices.rank()) indices = InsertAxis(indices, vector_axis);
  Require(IsInteger(indices.dtype()) && indices.dim(vector_axis) == numbers.indexed_axes.size() &&
              numbers.batch_axes.size() == numbers.index_batch_axes.size(),
          "its indices do not fit the axes that it names");
  for (size_t axis = 0; axis < operand.size(); ++axis) {
    Require(sizes_[axis] <= operand[axis], "its window is larger than its operand");
  }
  grid_ = Picked(indices.shape(), OtherAxes(indices.rank(), {{vector_axis}}));
  fits_ = Full(function_, DType::kBool, grid_, 1);

  const DType position = IndexTypeFor(NumElements(operand));
  indices = SignedIndices(indices, NumElements(operand));
  for (int i = 0; i < std::ssize(numbers.indexed_axes); ++i) {
    const int64_t axis = numbers.indexed_axes[i];
    const Extent slack = operand[axis] - sizes_[axis];
    const Value start = TakeAt(indices, vector_axis, i);
    const Value clamped = Clamp(start, 0, slack);
    fits_ = fits_ & Eq(start, clamped);
    if (slack > 0) starts_[axis] = Convert(clamped, position);
  }
  for (size_t i = 0; i < numbers.batch_axes.size(); ++i) {
    const int64_t axis = numbers.index_batch_axes[i];
    const auto along = static_cast<int>(axis > vector_axis ? axis - 1 : axis);
    Require(At(grid_, along, "axis") == operand[numbers.batch_axes[i]], "its batches differ");
    starts_[numbers.batch_axes[i]] = Iota(function_, {position, grid_}, along);
  }
  for (int axis = 0; axis < std::ssize(operand); ++axis) {
    if (!starts_[axis]) continue;
    if (end_axis_ == 0) first_axis_ = axis;
    end_axis_ = axis + 1;
  }
}

std::vector<Value> Placement::Starts() const {
  std::vector<Value> starts = starts_;
  for (Value& start : starts) {
    if (!start) start = Full(function_, DType::kInt32, grid_, 0);
  }
  return starts;
}

Value Placement::Positions(int first, const Extents& window) const {
  const DType dtype = IndexTypeFor(NumElements(operand_));
  const int end = first + static_cast<int>(window.size());
  const Extents pitches = RowMajorStrides(SubDims(operand_, first, end));
  Value corners = Full(function_, dtype, grid_, 0);
  Value offsets = Full(function_, dtype, window, 0);
  for (int i = 0; i < end - first; ++i) {
    if (const Value start = starts_[first + i]) corners = corners + (start * pitches[i]);
    if (window[i] > 1) offsets = offsets + (Iota(function_, {dtype, window}, i) * pitches[i]);
  }
  return Broadcast(corners, JoinDims({grid_, window}), AxisRange(0, std::ssize(grid_))) + offsets;
}

}  // namespace frit::stablehlo
