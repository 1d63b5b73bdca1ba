#include "codegen/composites/max_pool_gradient.h"

#include "codegen/composites/arrays.h"
#include "codegen/composites/pooling.h"

namespace frit::ir {
namespace {

// With more windows over each element, it is cheaper for each window to find its element.
constexpr int64_t kMostPieces = 25;
// Unlike any winner.
constexpr int kNoTap = -2;

// The coordinates of the point of a box that has this row-major number.
Dims PointIn(const Extents& box, int64_t number) {
  Dims point(box.size());
  for (size_t axis = box.size(); axis-- > 0;) {
    point[axis] = number % box[axis];
    number /= box[axis];
  }
  return point;
}

// The numbers of the taps in one piece of the window, which is a stride long.
Value TapsOfPiece(Function& function, const Window& window, const Dims& piece) {
  const Extents pitches = RowMajorStrides(window.sizes);
  Value number = Full(function, DType::kInt32, window.strides, 0);
  Value is_tap = Full(function, DType::kBool, window.strides, 1);
  for (int axis = 0; axis < std::ssize(piece); ++axis) {
    const Value tap = Iota(function, {DType::kInt32, window.strides}, axis) +
                      (piece[axis] * window.strides[axis]);
    number = number + tap * pitches[axis];
    is_tap = is_tap & Lt(tap, window.sizes[axis]);
  }
  return Select(is_tap, number, kNoTap);
}

// An element lies under one window for each piece, and asks each whether it won. That is one
// formula, which fuses with what reads it.
Value CollectPrizes(Value prizes, Value winners, const Window& window, const Shape& shape,
                    const Extents& pieces) {
  Shape phased;  // Each axis is cut into strides.
  Shape joined;
  Dims position_axes;
  Dims phase_axes;
  Extents phases;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Extent stride = window.strides[axis];
    position_axes.push_back(std::ssize(phased));
    phased.push_back(CeilDiv(shape[axis] + window.low[axis], stride));
    joined.push_back(phased.back() * stride);
    if (stride == 1) continue;
    phase_axes.push_back(std::ssize(phased));
    phased.push_back(stride);
    phases.push_back(stride);
  }
  Value sum;
  for (int64_t i = NumElements(pieces) - 1; i >= 0; --i) {
    const Dims piece = PointIn(pieces, i);
    const auto placed = [&](Value pooled, int fill) {
      for (int axis = 0; axis < std::ssize(piece); ++axis)
        pooled = SliceOrPad(pooled, fill, axis, -piece[axis], phased[position_axes[axis]]);
      return Broadcast(pooled, phased, position_axes);
    };
    const Value taps = Reshape(TapsOfPiece(prizes.function(), window, piece), phases);
    const Value won =
        Select(Eq(placed(winners, -1), Broadcast(taps, phased, phase_axes)), placed(prizes, 0), 0);
    sum = sum ? sum + won : won;
  }
  return Slice(Reshape(sum, joined), window.low, shape);
}

}  // namespace

Value PlacesOfWinners(Value winners, const Window& window, const Shape& shape, DType index) {
  const Extents pitches = RowMajorStrides(shape);
  Value places = Full(winners.function(), index, winners.shape(), 0);
  Value taps = winners;
  for (int axis = winners.rank() - 1; axis >= 0; --axis) {
    Value along =
        Iota(winners.function(), places->type, axis) * window.strides[axis] - window.low[axis];
    if (const Extent size = window.sizes[axis]; size > 1) {
      along = along + Convert(taps % size, index) * window.dilations[axis];
      taps = taps / size;
    }
    places = places + along * pitches[axis];
  }
  return Select(Lt(winners, 0), -1, places);
}

Value AwardToWinners(Value prizes, Value winners, const Window& window, const Shape& shape) {
  const Extent size = NumElements(shape);
  if (prizes.size() == 0 || size == 0) return Full(prizes.function(), prizes.dtype(), shape, 0);
  Extents pieces;
  bool has_idle_phases = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    pieces.push_back(CeilDiv(window.sizes[axis], window.strides[axis]));
    has_idle_phases = has_idle_phases || window.strides[axis] > 2 * shape[axis];
  }
  if (NumElements(pieces) <= kMostPieces && !has_idle_phases)
    return CollectPrizes(prizes, winners, window, shape, pieces);
  const Value places = PlacesOfWinners(winners, window, shape, IndexTypeFor(size));
  const Value zeros = Full(prizes.function(), prizes.dtype(), {size}, 0);
  return Reshape(Scatter(zeros, Flatten(places), Flatten(prizes), Opcode::kAdd), shape);
}

}  // namespace frit::ir
