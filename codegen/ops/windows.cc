#include "codegen/ops/windows.h"

#include <algorithm>

#include "codegen/ops/helpers.h"

namespace frit::ops {
namespace {

// The paddings before or after each axis, with the channels last.
Dims ExplicitPaddings(const OpContext& op, const ImageFormat& format, int side) {
  const Dims both = op.IntsAttr("explicit_paddings");
  Require(std::ssize(both) == 2 * format.rank(), "explicit_paddings must have ", 2 * format.rank(),
          " elements, got ", both);
  Dims one;
  for (size_t i = side; i < both.size(); i += 2) one.push_back(both[i]);
  one = format.Reorder(one, "explicit_paddings");
  Require(one.front() == 0 && one.back() == 0 && *std::ranges::min_element(one) == 0,
          "explicit_paddings must not be negative, nor pad the batch or the channels, got ", both);
  return one;
}

// x[start : start + size] along `axis`, where everything outside x is `fill`.
Value SliceOrPad(Value x, Term fill, int axis, int64_t start, int64_t size) {
  const int64_t first = std::clamp<int64_t>(start, 0, x.dim(axis));
  const int64_t kept = std::clamp<int64_t>(start + size, 0, x.dim(axis)) - first;
  const int64_t low = std::clamp<int64_t>(-start, 0, size);
  return PadAxis(SliceAxis(x, axis, first, kept), fill, axis, low, size - low - kept);
}

// Unfold and Fold spell out a window piece by piece.
void RequireFewPieces(int64_t size, int64_t piece_size) {
  constexpr int64_t kMostPieces = 1 << 16;
  RequireSupported(size / piece_size <= kMostPieces, "a window of ", size,
                   " elements is too large");
}

// Taps that are too far apart for two of them to meet the image move closer, and still read what
// they did. Compiled code may store the padding, which then stays in proportion to the image.
// `travel` is how far the window can move.
void CloseUpTaps(Window& window, size_t axis, int64_t extent, int64_t travel) {
  const int64_t last = window.sizes[axis] - 1;
  const int64_t dilation = window.dilations[axis];
  if (dilation - 2 - extent <= travel) return;
  const int64_t closer = extent + travel + 2;
  const int64_t short_of_image = window.low[axis] - travel;
  const int64_t tap =
      short_of_image <= 0 ? 0 : std::min(((short_of_image - 1) / dilation) + 1, last);
  const int64_t offset = std::clamp((tap * dilation) - window.low[axis], -travel - 1, extent);
  window.dilations[axis] = closer;
  window.low[axis] = (tap * closer) - offset;
  window.high[axis] = travel + (last * closer) + 1 - extent - window.low[axis];
}

Shape ReplaceAxes(const Shape& shape, int axis, int count, const Dims& extents) {
  return JoinDims({SubDims(shape, 0, axis), extents, SubDims(shape, axis + count)});
}

}  // namespace

ImageFormat::ImageFormat(const OpContext& op, int spatial_rank)
    : op_(op),
      rank_(spatial_rank + 2),
      channels_first_(op.HasAttr("data_format") && op.StringAttr("data_format")[1] == 'C') {}

Value ImageFormat::Input(int i) const {
  const Value x = op_.input(i, rank_);
  return channels_first_ ? MoveAxis(x, 1, rank_ - 1) : x;
}

Value ImageFormat::Restore(Value x) const {
  return channels_first_ ? MoveAxis(x, rank_ - 1, 1) : x;
}

Dims ImageFormat::Reorder(Dims list, const char* name) const {
  Require(std::ssize(list) == rank_, name, " must have ", rank_, " elements, got ", list);
  if (channels_first_) std::rotate(list.begin() + 1, list.begin() + 2, list.end());
  return list;
}

Window Sliding::Spatial() const {
  const auto inner = [](const Dims& all) { return SubDims(all, 1, std::ssize(all) - 1); };
  return {inner(window.sizes), inner(window.strides), inner(window.dilations), inner(window.low),
          inner(window.high)};
}

bool Sliding::IsPadded() const {
  const Dims none(window.low.size(), 0);
  return window.low != none || window.high != none;
}

Sliding Slide(const OpContext& op, const ImageFormat& format, const Shape& image, Dims sizes,
              Dims strides, Dims dilations) {
  const std::string& padding = op.StringAttr("padding");
  const bool is_explicit = padding == "EXPLICIT";
  Require(
      is_explicit || !op.HasAttr("explicit_paddings") || op.IntsAttr("explicit_paddings").empty(),
      "explicit_paddings must be empty unless padding is EXPLICIT");
  Sliding sliding = {{std::move(sizes), std::move(strides), std::move(dilations),
                      is_explicit ? ExplicitPaddings(op, format, 0) : Dims(image.size(), 0),
                      is_explicit ? ExplicitPaddings(op, format, 1) : Dims(image.size(), 0)}};
  Window& window = sliding.window;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const int64_t stride = window.strides[axis];
    Require(window.sizes[axis] > 0 && stride > 0 && window.dilations[axis] > 0, "the window ",
            window.sizes, ", its strides ", window.strides, " and its dilations ", window.dilations,
            " must be positive");
    const int64_t span =
        AddExtents(MultiplyExtents(window.sizes[axis] - 1, window.dilations[axis]), 1);
    if (padding == "SAME" && image[axis] > 0) {
      const int64_t last_start = (image[axis] - 1) / stride * stride;
      const int64_t needed = std::max<int64_t>(span - (image[axis] - last_start), 0);
      window.low[axis] = needed / 2;
      window.high[axis] = needed - needed / 2;
    }
    const int64_t padded = AddExtents(image[axis], AddExtents(window.low[axis], window.high[axis]));
    const int64_t positions =
        padding == "SAME" && image[axis] == 0 ? 0 : AddExtents(padded - span, stride) / stride;
    Require(positions >= 0, "the window ", window.sizes, " does not fit the input ", image);
    sliding.output.push_back(positions);
    // A longer stride finds no second position either, and its products could overflow.
    window.strides[axis] = std::min(stride, std::max<int64_t>(padded, 1));
    if (padded >= span) CloseUpTaps(window, axis, image[axis], padded - span);
  }
  return sliding;
}

// Both work through a window in pieces one stride long, because the pieces of successive positions
// lie side by side.

Value Unfold(Value x, Term fill, const Sliding& sliding, int window_axis, int axis) {
  const int64_t positions = sliding.output[window_axis];
  const int64_t size = sliding.window.sizes[window_axis];
  const int64_t stride = sliding.window.strides[window_axis];
  const int64_t dilation = sliding.window.dilations[window_axis];
  const int64_t piece_size = dilation == 1 ? stride : 1;
  RequireFewPieces(size, piece_size);
  Values pieces;
  for (int64_t tap = 0; tap < size; tap += piece_size) {
    const int64_t start = tap * dilation - sliding.window.low[window_axis];
    const Value run = SliceOrPad(x, fill, axis, start, MultiplyExtents(positions, stride));
    const Value rows = Reshape(run, ReplaceAxes(run.shape(), axis, 1, {positions, stride}));
    pieces.push_back(SliceAxis(rows, axis + 1, 0, std::min(piece_size, size - tap)));
  }
  return Concat(pieces, axis + 1);
}

Value Fold(Value windows, const Sliding& sliding, int window_axis, int axis, int64_t extent) {
  const int64_t stride = sliding.window.strides[window_axis];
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

}  // namespace frit::ops
