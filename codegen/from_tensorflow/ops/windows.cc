#include "codegen/from_tensorflow/ops/windows.h"
#include "codegen/composites/arrays.h"

#include <algorithm>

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

// Taps that are too far apart for two of them to meet the image move closer, and still read what
// they did. Compiled code may store the padding, which then stays in proportion to the image.
// `travel` is how far the window can move.
void CloseUpTaps(Window& window, size_t axis, Extent extent, Extent travel) {
  const Extent last = window.sizes[axis] - 1;
  const Extent dilation = window.dilations[axis];
  if (dilation - 2 - extent <= travel) return;
  const Extent closer = extent + travel + 2;
  const Extent short_of_image = window.low[axis] - travel;
  const Extent tap =
      short_of_image <= 0 ? Extent(0) : Least(((short_of_image - 1) / dilation) + 1, last);
  const Extent offset = Clamped((tap * dilation) - window.low[axis], -travel - 1, extent);
  window.dilations[axis] = closer;
  window.low[axis] = (tap * closer) - offset;
  window.high[axis] = travel + (last * closer) + 1 - extent - window.low[axis];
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

Extents ImageFormat::Reorder(Extents list, const char* name) const {
  Require(std::ssize(list) == rank_, name, " must have ", rank_, " elements, got ", list);
  if (channels_first_) std::rotate(list.begin() + 1, list.begin() + 2, list.end());
  return list;
}

Sliding Slide(const OpContext& op, const ImageFormat& format, const Shape& image, Extents sizes,
              Extents strides, Extents dilations) {
  const std::string& padding = op.StringAttr("padding");
  const bool is_explicit = padding == "EXPLICIT";
  Require(
      is_explicit || !op.HasAttr("explicit_paddings") || op.IntsAttr("explicit_paddings").empty(),
      "explicit_paddings must be empty unless padding is EXPLICIT");
  Sliding sliding = {
      {std::move(sizes), std::move(strides), std::move(dilations),
       is_explicit ? Extents(ExplicitPaddings(op, format, 0)) : Extents(image.size(), 0),
       is_explicit ? Extents(ExplicitPaddings(op, format, 1)) : Extents(image.size(), 0)}};
  Window& window = sliding.window;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const Extent stride = window.strides[axis];
    Require(window.sizes[axis] > 0 && stride > 0 && window.dilations[axis] > 0, "the window ",
            window.sizes, ", its strides ", window.strides, " and its dilations ", window.dilations,
            " must be positive");
    const Extent span =
        AddExtents(MultiplyExtents(window.sizes[axis] - 1, window.dilations[axis]), 1);
    if (padding == "SAME" && image[axis] > 0) {
      const Extent last_start = (image[axis] - 1) / stride * stride;
      const Extent needed = Greatest(span - (image[axis] - last_start), 0);
      window.low[axis] = needed / 2;
      window.high[axis] = needed - needed / 2;
    }
    const Extent padded = AddExtents(image[axis], AddExtents(window.low[axis], window.high[axis]));
    const Extent positions = padding == "SAME" && image[axis] == 0
                                 ? Extent(0)
                                 : AddExtents(padded - span, stride) / stride;
    Require(positions >= 0, "the window ", window.sizes, " does not fit the input ", image);
    sliding.output.push_back(positions);
    // A longer stride finds no second position either, and its products could overflow.
    window.strides[axis] = Least(stride, Greatest(padded, 1));
    if (padded >= span) CloseUpTaps(window, axis, image[axis], padded - span);
  }
  return sliding;
}

Sliding PoolingWindow(const OpContext& op, const ImageFormat& format, const Shape& image) {
  const bool in_attrs = op.HasAttr("ksize");
  const int last = op.num_inputs() - 1;
  const Extents sizes =
      format.Reorder(in_attrs ? Extents(op.IntsAttr("ksize")) : op.IntsInput(last - 1), "ksize");
  const Extents strides =
      format.Reorder(in_attrs ? Extents(op.IntsAttr("strides")) : op.IntsInput(last), "strides");
  Sliding sliding = Slide(op, format, image, sizes, strides, Dims(image.size(), 1));
  RequireSupported(sizes[0] == 1 && strides[0] == 1, "cannot pool over the batch");
  RequireSupported(sizes.back() == strides.back() && image.back() % sizes.back() == 0,
                   "windows over the channels must tile them");
  for (size_t axis = 0; axis < image.size(); ++axis) {
    Require(Greatest(sliding.window.low[axis], sliding.window.high[axis]) < sizes[axis],
            "the padding must be smaller than the window ", sizes);
  }
  return sliding;
}

Sliding SpatialWindow(const OpContext& op, const ImageFormat& format, const Shape& image) {
  Sliding sliding = PoolingWindow(op, format, image);
  RequireSupported(sliding.window.sizes.back() == 1, "the op cannot pool over the channels");
  return sliding;
}

}  // namespace frit::ops
