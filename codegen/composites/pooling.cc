#include "codegen/composites/pooling.h"

#include <algorithm>
#include <vector>
#include "absl/strings/str_cat.h"
#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

// x[start : start + size] along `axis`, where everything outside x is `fill`.
Value SliceOrPad(Value x, Term fill, int axis, Extent start, Extent size) {
  const Extent first = Clamped(start, 0, x.dim(axis));
  const Extent kept = Clamped(start + size, 0, x.dim(axis)) - first;
  const Extent low = Clamped(-start, 0, size);
  return PadAxis(SliceAxis(x, axis, first, kept), fill, axis, low, size - low - kept);
}

// Unfold and Fold spell out a window piece by piece.
void RequireFewPieces(Extent size, Extent piece_size) {
  constexpr int64_t kMostPieces = 1 << 16;
  if (size / piece_size <= kMostPieces) return;
  throw TypeError(absl::StrCat("a window of ", size.value(), " elements is too large"),
                  absl::StatusCode::kUnimplemented);
}

Shape ReplaceAxes(const Shape& shape, int axis, int count, const Extents& extents) {
  return JoinDims({SubDims(shape, 0, axis), extents, SubDims(shape, axis + count)});
}

}  // namespace

Window Sliding::Spatial() const {
  const auto inner = [](const Extents& all) { return SubDims(all, 1, std::ssize(all) - 1); };
  return {inner(window.sizes), inner(window.strides), inner(window.dilations), inner(window.low),
          inner(window.high)};
}

bool Sliding::IsPadded() const {
  const Dims none(window.low.size(), 0);
  return window.low != none || window.high != none;
}

// Both work through a window in pieces one stride long, because the pieces of successive positions
// lie side by side.

Value Unfold(Value x, Term fill, const Sliding& sliding, int window_axis, int axis) {
  const Extent positions = sliding.output[window_axis];
  const Extent size = sliding.window.sizes[window_axis];
  const Extent stride = sliding.window.strides[window_axis];
  const Extent dilation = sliding.window.dilations[window_axis];
  const Extent piece_size = dilation == 1 ? stride : Extent(1);
  RequireFewPieces(size, piece_size);
  std::vector<Value> pieces;
  for (int64_t tap = 0; tap < size; tap += piece_size) {
    const Extent start = tap * dilation - sliding.window.low[window_axis];
    const Value run = SliceOrPad(x, fill, axis, start, MultiplyExtents(positions, stride));
    const Value rows = Reshape(run, ReplaceAxes(run.shape(), axis, 1, {positions, stride}));
    pieces.push_back(SliceAxis(rows, axis + 1, 0, Least(piece_size, size - tap)));
  }
  return Concat(pieces, axis + 1);
}

Value Fold(Value windows, const Sliding& sliding, int window_axis, int axis, Extent extent) {
  const Extent stride = sliding.window.strides[window_axis];
  RequireFewPieces(windows.dim(axis + 1), stride);
  Value sum;
  for (int64_t tap = 0; tap < windows.dim(axis + 1); tap += stride) {
    const Value rows = SliceOrPad(windows, 0, axis + 1, tap, stride);
    const Value run = Reshape(rows, ReplaceAxes(rows.shape(), axis, 2, {rows.dim(axis) * stride}));
    const Value placed = SliceOrPad(run, 0, axis, sliding.window.low[window_axis] - tap, extent);
    sum = sum ? sum + placed : placed;
  }
  return sum;
}

Value Pool(Opcode combine, Value x, const Sliding& sliding) {
  if (NumElements(sliding.output) == 0) return Full(x.function(), x.dtype(), sliding.output, 0);
  return ReduceWindow(combine, x, sliding.window);
}

Value Average(Value sums, const Shape& image, const Sliding& sliding) {
  if (sums.size() == 0) return sums;
  if (!sliding.IsPadded()) return sums / NumElements(sliding.window.sizes);
  const int rank = sums.rank();
  const Value ones = Full(sums.function(), sums.dtype(), SubDims(image, 1, rank - 1), 1);
  const Value counts = ReduceWindow(Opcode::kAdd, ones, sliding.Spatial());
  return sums / Broadcast(counts, sums.shape(), AxisRange(1, rank - 1));
}

Value UnfoldImage(Value x, Term fill, const Sliding& sliding) {
  for (int axis = x.rank() - 2; axis >= 1; --axis) x = Unfold(x, fill, sliding, axis, axis);
  return x;
}

Value FoldImage(Value windows, const Sliding& sliding, const Shape& image) {
  for (int axis = 1; axis + 1 < std::ssize(image); ++axis) {
    windows = Fold(windows, sliding, axis, axis, image[axis]);
  }
  return windows;
}

Value RepeatForTaps(Value pooled, const Sliding& sliding) {
  Shape shape = {pooled.dim(0)};
  Dims axes = {0};
  for (int axis = 1; axis < pooled.rank(); ++axis) {
    axes.push_back(std::ssize(shape));
    shape.push_back(pooled.dim(axis));
    if (axis + 1 < pooled.rank()) shape.push_back(sliding.window.sizes[axis]);
  }
  return Broadcast(pooled, shape, axes);
}

}  // namespace frit::ir
