#include "codegen/composites/max_pool_gradient.h"

#include <utility>

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

constexpr int64_t kMostTaps = 16;

// The coordinates of the point of a box that has this row-major number.
Dims PointIn(const Extents& box, int64_t number) {
  Dims point(box.size());
  for (size_t axis = box.size(); axis-- > 0;) {
    point[axis] = number % box[axis];
    number /= box[axis];
  }
  return point;
}

// An element lies under one window for each piece of the window, where a piece is one stride long.
// So the taps are numbered as if the pieces were whole, and those beyond the window never win.
class Tournament {
 public:
  explicit Tournament(const Sliding& sliding)
      : window_(sliding.Spatial()), output_(sliding.output) {
    Extents whole;
    for (size_t axis = 0; axis < window_.sizes.size(); ++axis) {
      pieces_.push_back(CeilDiv(window_.sizes[axis], window_.strides[axis]));
      whole.push_back(pieces_[axis] * window_.strides[axis]);
    }
    pitches_ = RowMajorStrides(whole);
  }

  // The number of each window's winning tap, from 1.
  Value Winners(Value x) const {
    const Value lowest = Constant(x.function(), IdentityOf(Opcode::kMax, x.dtype()));
    const Value padded = PadForWindow(x, lowest, window_);
    Value best;
    Value winner = Full(x.function(), DType::kInt32, output_, 1);
    for (int64_t i = 0; i < NumElements(window_.sizes); ++i) {
      const Dims tap = PointIn(window_.sizes, i);
      const Value rival = Slice(padded, JoinDims({Dims{0}, tap, Dims{0}}), output_,
                                JoinDims({Dims{1}, window_.strides, Dims{1}}));
      if (!best) {
        best = rival;
        continue;
      }
      Value wins = Lt(best, rival);
      if (const Value is_first = IsFirstInImage(x.function(), tap)) wins = wins | is_first;
      best = Select(wins, rival, best);
      winner = Select(wins, NumberOf(tap), winner);
    }
    return winner;
  }

  Value Award(Value winners, Value gradient, const Shape& image) const {
    Shape phased = {image[0]};  // Each spatial axis is cut into strides.
    Dims kept = {0};
    for (int axis = 0; axis < std::ssize(pieces_); ++axis) {
      kept.push_back(std::ssize(phased));
      phased.push_back(CeilDiv(image[axis + 1] + window_.low[axis], window_.strides[axis]));
      phased.push_back(window_.strides[axis]);
    }
    kept.push_back(std::ssize(phased));
    phased.push_back(image.back());
    Value phase = Full(winners.function(), DType::kInt32, phased, 0);
    for (int axis = 0; axis < std::ssize(pieces_); ++axis) {
      phase = phase +
              Iota(winners.function(), {DType::kInt32, phased}, (2 * axis) + 2) * pitches_[axis];
    }

    Value sum;
    for (int64_t i = NumElements(pieces_) - 1; i >= 0; --i) {  // In the order of the windows.
      Dims piece = PointIn(pieces_, i);
      const auto placed = [&](Value pooled) {
        for (int axis = 0; axis < std::ssize(piece); ++axis) {
          pooled = SliceOrPad(pooled, 0, axis + 1, -piece[axis], phased[kept[axis + 1]]);
        }
        return Broadcast(pooled, phased, kept);
      };
      const Value rivals = placed(winners);
      const Value prizes = placed(gradient);
      for (size_t axis = 0; axis < piece.size(); ++axis) piece[axis] *= window_.strides[axis];
      const Value won = Select(Eq(rivals, phase + NumberOf(piece)), prizes, 0);
      sum = sum ? sum + won : won;
    }
    Shape joined = image;
    for (int axis = 0; axis < std::ssize(pieces_); ++axis)
      joined[axis + 1] = phased[kept[axis + 1]] * window_.strides[axis];
    return Slice(Reshape(sum, joined), JoinDims({Dims{0}, window_.low, Dims{0}}), image);
  }

 private:
  Extent NumberOf(const Dims& tap) const {
    Extent number = 1;
    for (size_t axis = 0; axis < tap.size(); ++axis) number += tap[axis] * pitches_[axis];
    return number;
  }

  // For each window, whether only padding comes before the tap. Nothing if that is never so.
  Value IsFirstInImage(Function& function, const Dims& tap) const {
    Value is_first;
    for (int axis = 0; axis < std::ssize(tap); ++axis) {
      if (tap[axis] > window_.low[axis]) return {};
      if (window_.low[axis] == 0) continue;
      const Value start =
          Iota(function, {DType::kInt32, output_}, axis + 1) * window_.strides[axis];
      const Value is_at_edge = Eq(Max(window_.low[axis] - start, 0), tap[axis]);
      is_first = is_first ? is_first & is_at_edge : is_at_edge;
    }
    return is_first;
  }

  Window window_;
  Shape output_;
  Extents pieces_;
  Extents pitches_;
};

}  // namespace

bool HasFewTaps(const Sliding& sliding) {
  return NumElements(sliding.window.sizes) <= kMostTaps && AllEqual(sliding.window.dilations, 1);
}

Value MaxPoolGradientByTaps(Value x, Value gradient, const Sliding& sliding) {
  if (gradient.size() == 0 || x.size() == 0)
    return Full(x.function(), gradient.dtype(), x.shape(), 0);
  const Tournament tournament(sliding);
  return tournament.Award(tournament.Winners(x), gradient, x.shape());
}

}  // namespace frit::ir
