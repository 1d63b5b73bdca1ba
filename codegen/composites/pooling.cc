#include "codegen/composites/pooling.h"

#include <algorithm>
#include <vector>
#include "absl/strings/str_cat.h"
#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

// A window that is spelled out piece by piece fuses with its neighbours, but makes more code.
constexpr int64_t kMostUnfoldedPieces = 2;
constexpr int64_t kMostFoldedPieces = 8;
// A window of more taps is reduced along one axis at a time.
constexpr int64_t kMostTapsAtOnce = 25;

Shape ReplaceAxes(const Shape& shape, int axis, int count, const Extents& extents) {
  return JoinDims({SubDims(shape, 0, axis), extents, SubDims(shape, axis + count)});
}

// The pieces of successive positions lie side by side.
Extent PieceSize(const Window& window, size_t axis) {
  return window.dilations[axis] == 1 ? window.strides[axis] : Extent(1);
}

// Replaces `axis` by two: the window's positions, and the elements that it covers at each.
Value UnfoldByPieces(Value x, Term fill, const Sliding& sliding, int axis) {
  const Extent positions = sliding.output[axis];
  const Extent size = sliding.window.sizes[axis];
  const Extent stride = sliding.window.strides[axis];
  const Extent piece_size = PieceSize(sliding.window, axis);
  std::vector<Value> pieces;
  for (int64_t tap = 0; tap < size; tap += piece_size) {
    const Extent start = tap * sliding.window.dilations[axis] - sliding.window.low[axis];
    const Value run = SliceOrPad(x, fill, axis, start, MultiplyExtents(positions, stride));
    const Value rows = Reshape(run, ReplaceAxes(run.shape(), axis, 1, {positions, stride}));
    pieces.push_back(SliceAxis(rows, axis + 1, 0, Least(piece_size, size - tap)));
  }
  return Concat(pieces, axis + 1);
}

// ReduceWindow, in time that grows with the sum of the window's sides and not their product.
Value ReduceSeparably(Opcode combine, Value x, const Window& window) {
  const Extent taps = NumElements(window.sizes);
  if (taps <= kMostTapsAtOnce || taps <= NumElements(window.strides)) {
    return ReduceWindow(combine, x, window);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extents ones(x.rank(), 1);
    Window along{ones, ones, ones, Extents(x.rank(), 0), Extents(x.rank(), 0)};
    for (auto field :
         {&Window::sizes, &Window::strides, &Window::dilations, &Window::low, &Window::high}) {
      (along.*field)[axis] = (window.*field)[axis];
    }
    x = ReduceWindow(combine, x, along);
  }
  return x;
}

}  // namespace

Value SliceOrPad(Value x, Term fill, int axis, Extent start, Extent size) {
  const Extent first = Clamped(start, 0, x.dim(axis));
  const Extent kept = Clamped(start + size, 0, x.dim(axis)) - first;
  const Extent low = Clamped(-start, 0, size);
  return PadAxis(SliceAxis(x, axis, first, kept), fill, axis, low, size - low - kept);
}

Window Sliding::Spatial() const {
  const auto inner = [](const Extents& all) { return SubDims(all, 1, std::ssize(all) - 1); };
  return {inner(window.sizes), inner(window.strides), inner(window.dilations), inner(window.low),
          inner(window.high)};
}

bool Sliding::IsPadded() const {
  const Dims none(window.low.size(), 0);
  return window.low != none || window.high != none;
}

bool Sliding::HasFewPieces() const {
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (window.sizes[axis] > kMostUnfoldedPieces * PieceSize(window, axis)) return false;
  }
  return true;
}

Value Fold(Value windows, int axis, Extent stride, Extent low, Extent extent) {
  const Extent positions = windows.dim(axis);
  const Extent taps = windows.dim(axis + 1);
  const auto joined = [&](Value x) {
    return Reshape(x, ReplaceAxes(x.shape(), axis, 2, {x.dim(axis) * x.dim(axis + 1)}));
  };
  const Extent pieces = CeilDiv(taps, stride);
  const bool by_position = pieces > kMostUnfoldedPieces && positions < pieces;
  if (const Extent count = by_position ? positions : pieces; count <= kMostFoldedPieces) {
    Value sum;
    for (int64_t i = 0; i < count; ++i) {
      const Value run = by_position ? SliceAxis(windows, axis, i, 1)
                                    : SliceOrPad(windows, 0, axis + 1, i * stride, stride);
      const Value placed = SliceOrPad(joined(run), 0, axis, low - (i * stride), extent);
      sum = sum ? sum + placed : placed;
    }
    return sum ? sum
               : Full(windows.function(), windows.dtype(),
                      ReplaceAxes(windows.shape(), axis, 2, {extent}), 0);
  }
  Value runs = windows;
  if (!by_position) {
    runs = SliceOrPad(windows, 0, axis + 1, 0, pieces * stride);
    runs = MoveAxis(Reshape(runs, ReplaceAxes(runs.shape(), axis + 1, 1, {pieces, stride})),
                    axis + 1, axis);
    runs = Reshape(runs, ReplaceAxes(runs.shape(), axis + 1, 2, {positions * stride}));
  }
  // Rows that are stored one stride longer than they are read each start one stride later.
  const Extent count = runs.dim(axis);
  const Extent width = runs.dim(axis + 1) + ((count - 1) * stride);
  const Value stored = joined(Copy(SliceOrPad(runs, 0, axis + 1, 0, width + stride)));
  const Value skewed = Reshape(SliceAxis(stored, axis, 0, count * width),
                               ReplaceAxes(runs.shape(), axis, 2, {count, width}));
  return SliceOrPad(ReduceSum(skewed, {axis}), 0, axis, low, extent);
}

Value PadForWindow(Value x, Term fill, const Window& spatial) {
  return Pad(x, fill, JoinDims({Dims{0}, spatial.low, Dims{0}}),
             JoinDims({Dims{0}, spatial.high, Dims{0}}));
}

Value Patches(Value padded, const Shape& output, const Window& spatial) {
  const Extents pitches = RowMajorStrides(padded.shape());
  Extents strides(pitches.begin(), pitches.end() - 1);
  for (size_t axis = 0; axis < spatial.sizes.size(); ++axis) {
    strides[axis + 1] = MultiplyExtents(strides[axis + 1], spatial.strides[axis]);
    strides.push_back(MultiplyExtents(pitches[axis + 1], spatial.dilations[axis]));
  }
  strides.push_back(1);
  const Shape positions = SubDims(output, 1, std::ssize(output) - 1);
  return Restride(padded, JoinDims({{padded.dim(0)}, positions, spatial.sizes, {padded.dim(-1)}}),
                  strides);
}

Value ByGroup(Value x, int64_t groups) {
  return Reshape(x, JoinDims({SubDims(x.shape(), 0, x.rank() - 1), {groups, x.dim(-1) / groups}}));
}

Value Pool(Opcode combine, Value x, const Sliding& sliding) {
  if (NumElements(sliding.output) == 0) return Full(x.function(), x.dtype(), sliding.output, 0);
  return ReduceSeparably(combine, x, sliding.window);
}

Value Average(Value sums, const Shape& image, const Sliding& sliding) {
  if (sums.size() == 0) return sums;
  if (!sliding.IsPadded()) return sums / NumElements(sliding.window.sizes);
  const int rank = sums.rank();
  const Value ones = Full(sums.function(), sums.dtype(), SubDims(image, 1, rank - 1), 1);
  const Value counts = ReduceSeparably(Opcode::kAdd, ones, sliding.Spatial());
  return sums / Broadcast(counts, sums.shape(), AxisRange(1, rank - 1));
}

Value UnfoldImage(Value x, Term fill, const Sliding& sliding) {
  const int spatial = x.rank() - 2;
  if (sliding.HasFewPieces()) {
    for (int axis = spatial; axis >= 1; --axis) x = UnfoldByPieces(x, fill, sliding, axis);
    return x;
  }
  if (sliding.IsPadded()) x = Copy(PadForWindow(x, fill, sliding.Spatial()));
  Dims order = {0};
  for (int axis = 1; axis <= spatial; ++axis) order.insert(order.end(), {axis, spatial + axis});
  order.push_back((2 * spatial) + 1);
  return Transpose(Patches(x, sliding.output, sliding.Spatial()), order);
}

Value FoldImage(Value windows, const Sliding& sliding, const Shape& image) {
  for (int axis = 1; axis + 1 < std::ssize(image); ++axis) {
    windows =
        Fold(windows, axis, sliding.window.strides[axis], sliding.window.low[axis], image[axis]);
  }
  return windows;
}

Value SpreadOverWindows(Value pooled, const Sliding& sliding, const Shape& image) {
  const Window& window = sliding.window;
  const bool overlaps_in_depth = pooled.rank() > 4 && window.sizes[1] > window.strides[1];
  if (sliding.HasFewPieces() && !overlaps_in_depth)
    return FoldImage(RepeatForTaps(pooled, sliding), sliding, image);
  for (int axis = 1; axis + 1 < pooled.rank(); ++axis) {
    const Shape repeated = ReplaceAxes(pooled.shape(), axis + 1, 0, {window.sizes[axis]});
    pooled = Fold(BroadcastTo(InsertAxis(Copy(pooled), axis + 1), repeated), axis,
                  window.strides[axis], window.low[axis], image[axis]);
  }
  return pooled;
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
