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
  // Whether an element lies under so few windows that a formula can name each.
  bool HasFewPieces() const;
};

// x[start : start + size] along `axis`, where everything outside x is `fill`.
Value SliceOrPad(Value x, Term fill, int axis, Extent start, Extent size);

// Takes the positions of a window along `axis`, and its taps along the next. Sums what covers each
// of `extent` elements, of which the first lies under the first position's tap `low`.
Value Fold(Value windows, int axis, Extent stride, Extent low, Extent extent);

Value PadForWindow(Value x, Term fill, const Window& spatial);
// [batch, spatial..., channels], padded so, seen as [batch, positions..., taps..., channels].
// `output` has the positions, between two other extents.
Value Patches(Value padded, const Shape& output, const Window& spatial);
// The last axis as two, of which the first counts the groups.
Value ByGroup(Value x, int64_t groups);

Value Pool(Opcode combine, Value x, const Sliding& sliding);
// Divides `sums`, one for each position of the window, by how many elements of `image` it covers.
Value Average(Value sums, const Shape& image, const Sliding& sliding);
// [batch, spatial..., channels] becomes [batch, position 0, tap 0, position 1, ..., channels].
Value UnfoldImage(Value x, Term fill, const Sliding& sliding);
Value FoldImage(Value windows, const Sliding& sliding, const Shape& image);
// Adds each element of a pooled image to all that its window covers.
Value SpreadOverWindows(Value pooled, const Sliding& sliding, const Shape& image);
// Repeats each element of a pooled image for every tap of its window.
Value RepeatForTaps(Value pooled, const Sliding& sliding);

}  // namespace frit::ir
