#pragma once

#include "codegen/composites/pooling.h"
#include "codegen/from_tensorflow/lowering/op_context.h"

// The geometry that convolutions, pooling and patches share.
namespace frit::ops {

// Where an op's `data_format` puts the channels. Lowerings work with them last.
class ImageFormat {
 public:
  ImageFormat(const OpContext& op, int spatial_rank);

  int rank() const { return rank_; }
  // An input of this format's rank, with its channels last.
  Value Input(int i) const;
  // A channels-last result, in the op's format.
  Value Restore(Value x) const;
  // A list with an entry for each axis, such as a shape or strides, with the channels' entry last.
  Extents Reorder(Extents list, const char* name) const;

 private:
  const OpContext& op_;
  int rank_;
  bool channels_first_;
};

// Pads as the op's `padding` and `explicit_paddings` say. The lists have the channels last.
Sliding Slide(const OpContext& op, const ImageFormat& format, const Shape& image, Extents sizes,
              Extents strides, Extents dilations);

// The window's size and strides are attributes, or else the last two inputs.
Sliding PoolingWindow(const OpContext& op, const ImageFormat& format, const Shape& image);
// The same, if it leaves the channels apart.
Sliding SpatialWindow(const OpContext& op, const ImageFormat& format, const Shape& image);

}  // namespace frit::ops
