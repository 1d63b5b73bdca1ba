// Resizing images, one axis at a time. Positions are computed in f32, as TensorFlow does, because
// their rounding decides which pixels are read.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "absl/functional/function_ref.h"
#include "codegen/composites/arrays.h"
#include "codegen/evaluator/fold.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

constexpr int kHeight = 1;
constexpr int kWidth = 2;

// How the pixels of a resized axis map to those of the original.
class Sampling {
 public:
  Sampling(const OpContext& op, Extent original, Extent resized)
      : original_(original),
        resized_(resized),
        align_corners_(op.BoolAttr("align_corners")),
        half_pixel_(op.BoolAttr("half_pixel_centers")) {
    Require(!align_corners_ || !half_pixel_,
            "align_corners and half_pixel_centers exclude each other");
    Require(
        original > 0 && resized > 0 && IndexTypeFor(Greatest(original, resized)) == DType::kInt32,
        "cannot resize an extent of ", original, " to ", resized);
    const int corner = align_corners_ && resized > 1 ? 1 : 0;
    const auto number = [&](Extent n) { return IntegerScalar(op.function(), DType::kFloat32, n); };
    // Folded here, since a pass might otherwise multiply by the reciprocal.
    const absl::StatusOr<ConstantAttrs> scale =
        Fold(*(number(original - corner) / number(resized - corner)).get());
    ThrowIfError(scale.status());
    const Value pixel = Convert(Coordinates(op.function(), {resized}, 0), DType::kFloat32);
    position_ = (half_pixel_ ? pixel + 0.5 : pixel) * Constant(op.function(), *scale);
  }

  Value Nearest() const {
    const Value below = Floor(position_);
    // Halves go up.
    return Indices(align_corners_ ? Select(Lt(position_ - below, 0.5), below, below + 1) : below);
  }

  // Whether Nearest takes each pixel equally often. A scale that is not exact may miss a border.
  bool RepeatsEach() const {
    if (align_corners_ || resized_ % original_ != 0 || resized_ >= kLongestExact) return false;
    return half_pixel_ || std::has_single_bit(static_cast<uint64_t>(resized_ / original_));
  }

  // Whether Nearest takes no pixel twice, however the positions are rounded.
  bool RepeatsNone() const { return 4 * original_ >= 5 * resized_ && original_ < kLongestExact; }

  // Whether no two pixels share a neighbour, however their positions are rounded.
  bool LeavesGaps() const { return original_ >= 3 * resized_ && original_ < kLongestExact; }

  struct Neighbours {
    Value before;
    Value after;
    Value fraction;  // Of the way from one to the other.
  };
  Neighbours Between() const {
    const Value position = half_pixel_ ? position_ - 0.5 : position_;
    return {Indices(Floor(position)), Indices(Ceil(position)), position - Floor(position)};
  }

 private:
  Value Indices(Value whole) const {
    return Clamp(Convert(whole, DType::kInt32), 0, original_ - 1);
  }

  static constexpr int64_t kLongestExact = 1 << 20;

  Extent original_;
  Extent resized_;
  bool align_corners_;
  bool half_pixel_;
  Value position_;
};

// The shape of `image`, with the height and width in input 1.
Shape AskedShape(const OpContext& op, Value image) {
  const Extents size = op.IntsInput(1);
  Require(size.size() == 2, "size must have two elements, got ", size);
  Require(image.dim(3) > 0, "the image must have a channel, got shape ", image.shape());
  Shape shape = {image.dim(0), size[0], size[1], image.dim(3)};
  if (size[0] > 0 && size[1] > 0) ThrowIfError(CheckLimits(op.output_type(), shape));
  return shape;
}

// The transpose of Gather along `axis`, added to `sums`.
Value AddAt(Value sums, Value indices, Value terms, int axis) {
  constexpr int64_t kFewChannels = 8;
  terms = MoveAxis(terms, axis, 0);
  // Rows of pixels are then added whole, and not a pixel at a time.
  if (terms.dim(-1) < kFewChannels) terms = Copy(terms);
  return MoveAxis(Scatter(MoveAxis(sums, axis, 0), indices, terms, Opcode::kAdd), 0, axis);
}

Value ZerosWithExtent(Value like, int axis, Extent extent) {
  Shape shape = like.shape();
  shape[axis] = extent;
  return Full(like.function(), like.dtype(), shape, 0);
}

// Rows are long runs of memory and columns are not, so columns go while there are the fewest rows.
std::array<int, 2> AxesInOrder(Value dy, const Shape& image) {
  return image[kHeight] > dy.dim(kHeight) ? std::array{kWidth, kHeight}
                                          : std::array{kHeight, kWidth};
}

Value LowerNearest(OpContext& op) {
  Value x = op.input(0, 4);
  const Shape shape = AskedShape(op, x);
  for (const int axis : {kWidth, kHeight})
    x = Gather(x, Sampling(op, x.dim(axis), shape[axis]).Nearest(), axis);
  return x;
}

// With one axis for all those before `axis`, and one for all those after.
Value AsRuns(Value x, int axis) {
  return Reshape(x, {NumElements(SubDims(x.shape(), 0, axis)), x.dim(axis),
                     NumElements(SubDims(x.shape(), axis + 1))});
}

// The transpose of Gather along `axis` where no index repeats: each pixel looks up its one term.
Value PlaceAt(Value indices, Value terms, int axis, Extent extent) {
  ir::Function& function = terms.function();
  const Value pixel = Coordinates(function, indices.shape(), 0);
  const Value source =
      Scatter(Full(function, pixel.dtype(), {extent}, -1), indices, pixel, Opcode::kMax);
  Shape shape = terms.shape();
  shape[axis] = extent;
  // As a sum that starts at zero, it has no negative zeros.
  const Value found = Gather(AsRuns(terms, axis), Max(source, 0), 1) + 0;
  return Reshape(Copy(Select(AlongAxis(Ge(source, 0), found.shape(), 1), found, 0)), shape);
}

Value LowerNearestGrad(OpContext& op) {
  Value dy = Widen(op.input(0, 4));
  const Shape shape = AskedShape(op, dy);
  for (const int axis : AxesInOrder(dy, shape)) {
    const Sampling sampling(op, shape[axis], dy.dim(axis));
    if (sampling.RepeatsEach()) {
      const Extents runs = {shape[axis], dy.dim(axis) / shape[axis]};
      dy = ReduceSum(Reshape(dy, JoinDims({SubDims(dy.shape(), 0, axis), runs,
                                           SubDims(dy.shape(), axis + 1)})),
                     {axis + 1});
    } else if (sampling.RepeatsNone()) {
      dy = PlaceAt(sampling.Nearest(), dy, axis, shape[axis]);
    } else {
      dy = AddAt(ZerosWithExtent(dy, axis, shape[axis]), sampling.Nearest(), dy, axis);
    }
  }
  return Convert(dy, op.output_type());
}

Value LowerResizeBilinear(OpContext& op) {
  const Value x = op.input(0, 4);
  const Shape shape = AskedShape(op, x);
  const Sampling::Neighbours rows = Sampling(op, x.dim(kHeight), shape[kHeight]).Between();
  const Sampling::Neighbours columns = Sampling(op, x.dim(kWidth), shape[kWidth]).Between();
  if (shape == x.shape()) return Convert(x, DType::kFloat32);
  const auto blend = [](Value start, Value end, Value fraction, int axis) {
    return start + (end - start) * AlongAxis(fraction, start.shape(), axis);
  };
  const auto resize_rows = [&](Value some) {
    const auto at = [&](Value indices) {
      return Convert(Gather(some, indices, kWidth), DType::kFloat32);
    };
    return blend(at(columns.before), at(columns.after), columns.fraction, kWidth);
  };
  // Each row is resized once, unless so few are needed that it is quicker to do them on demand.
  const Value once = 3 * shape[kHeight] > 2 * x.dim(kHeight) ? Copy(resize_rows(x)) : Value();
  const auto at = [&](Value indices) {
    return once ? Gather(once, indices, kHeight) : resize_rows(Gather(x, indices, kHeight));
  };
  return blend(at(rows.before), at(rows.after), rows.fraction, kHeight);
}

// The gradient along an axis that leaves gaps, where each pixel can look up its one term.
Value SpreadApart(Value dy, const Sampling::Neighbours& neighbours, int axis, Extent extent) {
  ir::Function& function = dy.function();
  const auto at_neighbours = [&](Opcode combine, double blank, Value before, Value after) {
    const Value blanks = Full(function, before.dtype(), {extent}, blank);
    return Scatter(Scatter(blanks, neighbours.before, before, combine), neighbours.after, after,
                   combine);
  };
  const Value pixel = Coordinates(function, {dy.dim(axis)}, 0);
  const Value source = at_neighbours(Opcode::kMax, -1, pixel, pixel);
  const Value weight = at_neighbours(Opcode::kAdd, 0, 1 - neighbours.fraction, neighbours.fraction);
  Shape shape = dy.shape();
  shape[axis] = extent;
  const Value terms = Gather(AsRuns(dy, axis), Max(source, 0), 1);
  const auto along = [&](Value x) { return AlongAxis(x, terms.shape(), 1); };
  // On a whole position both neighbours are one pixel, and 0 times an infinite term is NaN.
  const Value is_whole = Eq(Gather(neighbours.fraction, Max(source, 0), 0), 0);
  const Value sum = terms * along(weight) + Select(along(is_whole), terms * 0, 0);
  return Reshape(Copy(Select(along(Ge(source, 0)), sum, 0)), shape);
}

Value LowerBilinearGrad(OpContext& op) {
  Value dy = op.input(0, 4);
  const Shape shape = op.input(1, 4).shape();
  Require(dy.dim(0) == shape[0] && dy.dim(3) == shape[3], "the shapes ", dy.shape(), " and ", shape,
          " may differ only in height and width");
  for (const int axis : AxesInOrder(dy, shape)) {
    const Sampling sampling(op, shape[axis], dy.dim(axis));
    if (sampling.LeavesGaps()) {
      dy = SpreadApart(dy, sampling.Between(), axis, shape[axis]);
      continue;
    }
    const auto [before, after, fraction] = sampling.Between();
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
