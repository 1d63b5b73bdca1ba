// Resizing images, one axis at a time. Positions are computed in f32, as TensorFlow does, because
// their rounding decides which pixels are read.

#include <algorithm>
#include <cmath>

#include "absl/functional/function_ref.h"
#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit::ops {
namespace {

constexpr int kHeight = 1;
constexpr int kWidth = 2;

// How the pixels of a resized axis map to those of the original.
class Sampling {
 public:
  Sampling(const OpContext& op, int64_t original, int64_t resized)
      : function_(op.function()),
        original_(original),
        resized_(resized),
        align_corners_(op.BoolAttr("align_corners")),
        half_pixel_(op.BoolAttr("half_pixel_centers")) {
    Require(!align_corners_ || !half_pixel_,
            "align_corners and half_pixel_centers exclude each other");
    Require(
        original > 0 && resized > 0 && IndexTypeFor(std::max(original, resized)) == DType::kInt32,
        "cannot resize an extent of ", original, " to ", resized);
    ThrowIfError(CheckItemLimit(resized, sizeof(float)));
    const int corner = align_corners_ && resized > 1 ? 1 : 0;
    scale_ = static_cast<float>(original - corner) / static_cast<float>(resized - corner);
  }

  Value Nearest() const {
    return Indices([&](float pixel) {
      const float position = (half_pixel_ ? pixel + 0.5F : pixel) * scale_;
      return align_corners_ ? std::round(position) : std::floor(position);
    });
  }

  struct Neighbours {
    Value before;
    Value after;
    Value fraction;  // Of the way from one to the other.
  };
  Neighbours Between() const {
    const auto position = [&](float pixel) {
      return half_pixel_ ? (pixel + 0.5F) * scale_ - 0.5F : pixel * scale_;
    };
    return {Indices([&](float pixel) { return std::floor(position(pixel)); }),
            Indices([&](float pixel) { return std::ceil(position(pixel)); }),
            Tabulate([&](float pixel) { return position(pixel) - std::floor(position(pixel)); })};
  }

 private:
  Value Tabulate(absl::FunctionRef<float(float)> of_pixel) const {
    std::vector<float> values(resized_);
    for (int64_t i = 0; i < resized_; ++i) values[i] = of_pixel(static_cast<float>(i));
    return Constant(function_, Tensor::Of({resized_}, values));
  }
  Value Indices(absl::FunctionRef<float(float)> of_pixel) const {
    return Clamp(Convert(Tabulate(of_pixel), DType::kInt32), 0, static_cast<double>(original_ - 1));
  }

  Function& function_;
  int64_t original_;
  int64_t resized_;
  bool align_corners_;
  bool half_pixel_;
  float scale_;
};

// The shape of `image`, with the height and width in input 1.
Shape AskedShape(const OpContext& op, Value image) {
  const Dims size = op.IntsInput(1);
  Require(size.size() == 2, "size must have two elements, got ", size);
  Require(image.dim(3) > 0, "the image must have a channel, got shape ", image.shape());
  Shape shape = {image.dim(0), size[0], size[1], image.dim(3)};
  // Before the tables of positions are made, which are as long as its sides.
  if (size[0] > 0 && size[1] > 0) ThrowIfError(CheckTensorLimits(op.output_type(), shape));
  return shape;
}

// The transpose of Gather along `axis`, added to `sums`.
Value AddAt(Value sums, Value indices, Value terms, int axis) {
  return MoveAxis(Scatter(MoveAxis(sums, axis, 0), indices, MoveAxis(terms, axis, 0), Opcode::kAdd),
                  0, axis);
}

Value ZerosWithExtent(Value like, int axis, int64_t extent) {
  Shape shape = like.shape();
  shape[axis] = extent;
  return Full(like.function(), like.dtype(), shape, 0);
}

Value LowerNearest(OpContext& op) {
  Value x = op.input(0, 4);
  const Shape shape = AskedShape(op, x);
  for (const int axis : {kWidth, kHeight})
    x = Gather(x, Sampling(op, x.dim(axis), shape[axis]).Nearest(), axis);
  return x;
}

Value LowerNearestGrad(OpContext& op) {
  Value dy = Widen(op.input(0, 4));
  const Shape shape = AskedShape(op, dy);
  for (const int axis : {kHeight, kWidth}) {
    const Value sources = Sampling(op, shape[axis], dy.dim(axis)).Nearest();
    dy = AddAt(ZerosWithExtent(dy, axis, shape[axis]), sources, dy, axis);
  }
  return Convert(dy, op.output_type());
}

Value LowerResizeBilinear(OpContext& op) {
  Value x = Convert(op.input(0, 4), DType::kFloat32);
  const Shape shape = AskedShape(op, x);
  const Sampling samplings[] = {{op, x.dim(kHeight), shape[kHeight]},
                                {op, x.dim(kWidth), shape[kWidth]}};
  if (shape == x.shape()) return x;
  for (const int axis : {kWidth, kHeight}) {
    const auto [before, after, fraction] = samplings[axis - kHeight].Between();
    const Value start = Gather(x, before, axis);
    x = start + (Gather(x, after, axis) - start) * AlongAxis(fraction, start.shape(), axis);
  }
  return x;
}

Value LowerBilinearGrad(OpContext& op) {
  Value dy = op.input(0, 4);
  const Shape shape = op.input(1, 4).shape();
  Require(dy.dim(0) == shape[0] && dy.dim(3) == shape[3], "the shapes ", dy.shape(), " and ", shape,
          " may differ only in height and width");
  for (const int axis : {kHeight, kWidth}) {
    const auto [before, after, fraction] = Sampling(op, shape[axis], dy.dim(axis)).Between();
    const Value sums = AddAt(ZerosWithExtent(dy, axis, shape[axis]), before,
                             dy * AlongAxis(1 - fraction, dy.shape(), axis), axis);
    dy = AddAt(sums, after, dy * AlongAxis(fraction, dy.shape(), axis), axis);
  }
  return Convert(dy, op.output_type());
}

}  // namespace

void AddResizingOps(OpTable& table) {
  const std::string attrs =
      " {T: real, align_corners: bool = false, half_pixel_centers: bool = false}";
  table.Add("ResizeNearestNeighbor(images: T, const size: i32) -> (resized_images: T)" + attrs,
            LowerNearest);
  table.Add("ResizeNearestNeighborGrad(grads: T, const size: i32) -> (output: T)" + attrs,
            LowerNearestGrad);
  table.Add("ResizeBilinear(images: T, const size: i32) -> (resized_images: f32)" + attrs,
            LowerResizeBilinear);
  table.Add("ResizeBilinearGrad(grads: f32, shape original_image: T) -> (output: T)" + attrs,
            LowerBilinearGrad);
}

}  // namespace frit::ops
