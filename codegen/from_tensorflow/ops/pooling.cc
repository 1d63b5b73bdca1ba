// Pooling, its gradients, and the extraction of patches.

#include <algorithm>

#include "codegen/composites/max_pool_gradient.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/windows.h"

namespace frit::ops {
namespace {

Value PooledInput(const ImageFormat& format, int input, const Sliding& sliding) {
  const Value pooled = format.Input(input);
  Require(pooled.shape() == sliding.output, "input ", input, " must have the pooled shape ",
          sliding.output, " with its channels last, got ", pooled.shape());
  return pooled;
}

template <int kSpatialRank>
Value LowerMaxPool(OpContext& op) {
  const ImageFormat format(op, kSpatialRank);
  const Value x = format.Input(0);
  return format.Restore(Pool(Opcode::kMax, AtLeastLowest(x), PoolingWindow(op, format, x.shape())));
}

template <int kSpatialRank>
Value LowerAvgPool(OpContext& op) {
  const ImageFormat format(op, kSpatialRank);
  const Value x = format.Input(0);
  const Sliding sliding = SpatialWindow(op, format, x.shape());
  const Value sums = Pool(Opcode::kAdd, Widen(x), sliding);
  return format.Restore(Convert(Average(sums, x.shape(), sliding), x.dtype()));
}

template <int kSpatialRank>
Value LowerAvgPoolGrad(OpContext& op) {
  const ImageFormat format(op, kSpatialRank);
  const Shape image = format.Reorder(op.ShapeInput(0), "orig_input_shape");
  const Sliding sliding = SpatialWindow(op, format, image);
  const Value shares = Average(Widen(PooledInput(format, 1, sliding)), image, sliding);
  const Value sums = SpreadOverWindows(shares, sliding, image);
  return format.Restore(Convert(sums, op.output_type()));
}

// TensorFlow starts from a window's first element, and nothing is larger than a NaN there.
Value FindWinners(Value x, const Sliding& sliding) {
  if (NumElements(sliding.output) == 0) return Full(x.function(), DType::kInt32, sliding.output, 0);
  return WindowWinner(Opcode::kLt, x, sliding.window);
}

Values LowerMaxPoolWithArgmax(OpContext& op) {
  const ImageFormat format(op, 2);
  const Value x = format.Input(0);
  const Sliding sliding = SpatialWindow(op, format, x.shape());
  const Value in_batch =
      PlacesOfWinners(FindWinners(x, sliding), sliding.window, x.shape(), op.output_type(1));
  const Value image = Iota(x.function(), in_batch->type, 0) * NumElements(SubDims(x.shape(), 1));
  return {Gather(Flatten(x), in_batch, 0),
          op.BoolAttr("include_batch_in_index") ? in_batch : in_batch - image};
}

// Each window's gradient goes to the first of its largest elements.
Value LowerMaxPoolGrad(OpContext& op) {
  const ImageFormat format(op, 2);
  const Value x = format.Input(0);
  const Sliding sliding = SpatialWindow(op, format, x.shape());
  PooledInput(format, 1, sliding);
  const Value gradient = Widen(PooledInput(format, 2, sliding));
  const Value sums = AwardToWinners(gradient, FindWinners(x, sliding), sliding.window, x.shape());
  return format.Restore(Convert(sums, op.output_type()));
}

// In three dimensions TensorFlow gives it to every element that is about as large as the largest.
Value LowerMaxPool3DGrad(OpContext& op) {
  const ImageFormat format(op, 3);
  const Value x = Widen(format.Input(0));
  const Sliding sliding = SpatialWindow(op, format, x.shape());
  const Value largest = RepeatForTaps(Widen(PooledInput(format, 1, sliding)), sliding);
  const Value gradient = RepeatForTaps(Widen(PooledInput(format, 2, sliding)), sliding);
  const Value is_largest = Lt(Abs(UnfoldImage(x, 0, sliding) - largest), 1e-5);
  const Value sums = FoldImage(Select(is_largest, gradient, 0), sliding, x.shape());
  return format.Restore(Convert(sums, op.output_type()));
}

Dims SpatialList(const OpContext& op, const char* name) {
  Extents list = ImageFormat(op, 2).Reorder(op.IntsAttr(name), name);
  RequireSupported(list.front() == 1 && list.back() == 1, name,
                   " must be 1 for the batch and the channels, got ", list);
  return list;
}

Sliding DilatedWindow(const OpContext& op, Extents sizes) {
  return Slide(op, ImageFormat(op, 2), op.input(0, 4).shape(), std::move(sizes),
               SpatialList(op, "strides"), SpatialList(op, "rates"));
}

// Grey-scale dilation: a convolution with sums for products, and a maximum for the sum.
Value LowerDilation(OpContext& op) {
  const Value x = op.input(0, 4);
  const Value filter = op.input(1, 3);
  Require(filter.dim(2) == x.dim(3), "the input ", x.shape(), " and the filter ", filter.shape(),
          " must have the same depth");
  const Sliding sliding = DilatedWindow(op, {1, filter.dim(0), filter.dim(1), 1});
  const Value inside =
      UnfoldImage(Full(op.function(), DType::kBool, {1, x.dim(1), x.dim(2), 1}, 1), 0, sliding);
  const Value sums = UnfoldImage(x, 0, sliding) + InsertAxis(filter, 1);
  return ReduceMax(Select(inside, AtLeastLowest(sums), LowestLike(sums)), {2, 4});
}

Value LowerExtractImagePatches(OpContext& op) {
  const Value x = op.input(0);
  const Sliding sliding = DilatedWindow(op, SpatialList(op, "ksizes"));
  Shape shape = sliding.output;
  for (const Extent size : sliding.window.sizes) shape.back() = MultiplyExtents(shape.back(), size);
  return Reshape(Transpose(UnfoldImage(x, 0, sliding), {0, 1, 3, 2, 4, 5}), shape);
}

}  // namespace

void AddPoolingOps(OpTable& table) {
  const std::string window = "ksize: list(int), strides: list(int), ";
  const std::string planar = "padding: 'SAME'|'VALID', data_format: 'NHWC'|'NCHW' = 'NHWC'}";
  const std::string solid = "padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC'}";
  const std::string paddable =
      "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
      "data_format: 'NHWC'|'NCHW' = 'NHWC'}";

  table.Add("MaxPool(input: T) -> (output: T) {T: real = f32, " + window + paddable,
            LowerMaxPool<2>);
  table.Add(
      "MaxPoolV2(input: T, const ksize: i32, const strides: i32) -> (output: T) "
      "{T: real = f32, " +
          planar,
      LowerMaxPool<2>);
  table.Add("MaxPool3D(input: T) -> (output: T) {T: floating, " + window + solid, LowerMaxPool<3>);
  table.Add(
      "MaxPoolWithArgmax(input: T) -> (output: T, argmax: Targmax) {T: real, " + window +
          "Targmax: index = i64, padding: 'SAME'|'VALID', include_batch_in_index: bool = false}",
      LowerMaxPoolWithArgmax);
  table.Add(
      "Dilation2D(input: T, filter: T) -> (output: T) {T: real, strides: list(int), rates: "
      "list(int), padding: 'SAME'|'VALID'}",
      LowerDilation);
  table.Add("AvgPool(value: T) -> (output: T) {T: floating, " + window + planar, LowerAvgPool<2>);
  table.Add("AvgPool3D(input: T) -> (output: T) {T: floating, " + window + solid, LowerAvgPool<3>);

  table.Add(
      "MaxPoolGrad(orig_input: T, shape orig_output: T, grad: T) -> (output: T) "
      "{T: real = f32, " +
          window + paddable,
      LowerMaxPoolGrad);
  table.Add(
      "MaxPoolGradV2(orig_input: T, shape orig_output: T, grad: T, const ksize: i32, "
      "const strides: i32) -> (output: T) {T: real = f32, " +
          planar,
      LowerMaxPoolGrad);
  table.Add(
      "MaxPool3DGrad(orig_input: TInput, orig_output: TInput, grad: T) -> (output: T) "
      "{T: floating = f32, TInput: floating = f32, " +
          window + solid,
      LowerMaxPool3DGrad);
  const std::string to_input =
      "(const orig_input_shape: i32, grad: T) -> (output: T) {T: floating, ";
  table.Add("AvgPoolGrad" + to_input + window + planar, LowerAvgPoolGrad<2>);
  table.Add("AvgPool3DGrad" + to_input + window + solid, LowerAvgPoolGrad<3>);

  table
      .Add(
          "ExtractImagePatches(images: T) -> (patches: T) {ksizes: list(int), strides: list(int), "
          "rates: list(int), T: plain, padding: 'SAME'|'VALID'}",
          LowerExtractImagePatches)
      .Linear();
}

}  // namespace frit::ops
