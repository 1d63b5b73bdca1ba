#pragma once

#include "codegen/ir/builder.h"

// Windows that slide over images of [batch, spatial..., channels].
namespace frit::ir {

// A window's positions in an image.
struct Sliding {
  Window window;  // Over every axis, with the channels last.
  Shape output;   // How many positions there are along each.

  // The part for the spatial axes.
  Window Spatial() const;
  bool IsPadded() const;
};

// Replaces `axis` by two: the window's positions, and the elements that it covers at each.
Value Unfold(Value x, Term fill, const Sliding& sliding, int window_axis, int axis);
// The transpose of that, for a window without dilation: sums what covers each of `extent` elements.
Value Fold(Value windows, const Sliding& sliding, int window_axis, int axis, Extent extent);

Value Pool(Opcode combine, Value x, const Sliding& sliding);
// Divides `sums`, one for each position of the window, by how many elements of `image` it covers.
Value Average(Value sums, const Shape& image, const Sliding& sliding);
// [batch, spatial..., channels] becomes [batch, position 0, tap 0, position 1, ..., channels].
Value UnfoldImage(Value x, Term fill, const Sliding& sliding);
Value FoldImage(Value windows, const Sliding& sliding, const Shape& image);
// Repeats each element of a pooled image for every tap of its window.
Value RepeatForTaps(Value pooled, const Sliding& sliding);

}  // namespace frit::ir
