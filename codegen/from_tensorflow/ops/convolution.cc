#include "codegen/from_tensorflow/ops/convolution.h"

#include "absl/strings/str_cat.h"
#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/windows.h"

namespace frit::ops {
namespace {

// A convolution in the IR's terms, from which its gradients follow too.
struct Geometry {
  ConvAttrs attrs;
  Shape filter;
  Shape output;
  bool is_trivial;  // Whether some tensor is empty, so that every result is zero.
};

ImageFormat FormatOf(const OpContext& op, ConvKind kind) {
  return {op, kind == ConvKind::k3D ? 3 : 2};
}

Dims SpatialSteps(const OpContext& op, const ImageFormat& format, const char* name,
                  absl::StatusCode code) {
  Dims steps = format.Reorder(op.IntsAttr(name), name);
  if (steps.front() != 1 || steps.back() != 1) {
    Reject(code, {name, " must be 1 for the batch and the channels, got ", op.IntsAttr(name)});
  }
  return steps;
}

Geometry Measure(const OpContext& op, ConvKind kind, const Shape& input, const Shape& filter) {
  const ImageFormat format = FormatOf(op, kind);
  const int rank = format.rank();
  Require(std::ssize(filter) == rank, "the filter must have rank ", rank, ", got shape ", filter);
  Geometry geometry = {.filter = filter};
  Extent& group_depth = geometry.filter[rank - 2];
  Extent& output_depth = geometry.filter[rank - 1];
  if (kind == ConvKind::kDepthwise) {
    Require(group_depth == input.back(), "the input ", input, " and the filter ", filter,
            " must have the same depth");
    output_depth *= std::exchange(group_depth, 1);
  }
  Require(group_depth > 0 && input.back() % group_depth == 0, "the input's depth ", input.back(),
          " must be a multiple of that of the filter ", filter);
  const int64_t groups = input.back() / group_depth;
  Require(groups > 0 ? output_depth % groups == 0 : kind == ConvKind::kDepthwise, "the filter ",
          filter, " cannot be divided among ", groups, " groups");

  const bool is_forward_2d =
      kind == ConvKind::k2D && op.InputName(1) == "filter" && op.InputName(0) == "input";
  const auto code =
      is_forward_2d ? absl::StatusCode::kUnimplemented : absl::StatusCode::kInvalidArgument;
  const Sliding sliding =
      Slide(op, format, input, JoinDims({{1}, SubDims(filter, 0, rank - 2), {1}}),
            SpatialSteps(op, format, "strides", code), SpatialSteps(op, format, "dilations", code));
  geometry.attrs = {sliding.Spatial(), groups};
  geometry.output = sliding.output;
  geometry.output.back() = output_depth;
  geometry.is_trivial = NumElements(input) == 0 || CheckedNumElements(geometry.output) == 0;
  return geometry;
}

Value OutputGradient(const OpContext& op, ConvKind kind, const Geometry& geometry) {
  const Value gradient = FormatOf(op, kind).Input(2);
  Require(gradient.shape() == geometry.output, "out_backprop must have the shape ", geometry.output,
          " with its channels last, got ", gradient.shape());
  return gradient;
}

template <ConvKind kKind>
Value LowerInputGradient(OpContext& op) {
  const ImageFormat format = FormatOf(op, kKind);
  const Value filter = op.input(1, format.rank());
  Shape shape = op.ShapeInput(0);
  // The sizes may be only the height and the width.
  shape = kKind == ConvKind::k2D && shape.size() == 2
              ? Shape{format.Input(2).dim(0), shape[0], shape[1], filter.dim(2)}
              : format.Reorder(shape, "input_sizes");
  const Geometry geometry = Measure(op, kKind, shape, filter.shape());
  if (geometry.is_trivial) return format.Restore(Full(op.function(), filter.dtype(), shape, 0));
  const Value sum = ConvInputGrad(OutputGradient(op, kKind, geometry),
                                  Reshape(filter, geometry.filter), shape, geometry.attrs);
  return format.Restore(Convert(sum, op.node().output_types[0]));
}

template <ConvKind kKind>
Value LowerFilterGradient(OpContext& op) {
  const Value input = FormatOf(op, kKind).Input(0);
  const Shape shape = op.ShapeInput(1);
  const Geometry geometry = Measure(op, kKind, input.shape(), shape);
  const Value gradient = OutputGradient(op, kKind, geometry);
  if (geometry.is_trivial) return Full(op.function(), input.dtype(), shape, 0);
  return Reshape(
      Convert(ConvFilterGrad(input, gradient, geometry.filter, geometry.attrs), input.dtype()),
      shape);
}

template <ConvKind kKind>
void AddWithGradients(OpTable& table, const char* name, const char* version, const char* attrs) {
  const std::string rest =
      absl::StrCat(") -> (output: T) {T: floating|i32, strides: list(int), ", attrs);
  const bool is_3d = kKind == ConvKind::k3D;
  table.Add(absl::StrCat(name, "(input: T, filter: T", rest, "}"),
            [](OpContext& op) { return Convolve(op, kKind); });
  table.Add(
      absl::StrCat(name, "BackpropInput", version, "(const input_sizes: ", is_3d ? "Tshape" : "i32",
                   ", filter: T, out_backprop: T", rest, is_3d ? ", Tshape: index = i32}" : "}"),
      LowerInputGradient<kKind>);
  table.Add(absl::StrCat(name, "BackpropFilter", version,
                         "(input: T, const filter_sizes: i32, out_backprop: T", rest, "}"),
            LowerFilterGradient<kKind>);
}

}  // namespace

Value Convolve(const OpContext& op, ConvKind kind) {
  const ImageFormat format = FormatOf(op, kind);
  const Value input = format.Input(0);
  const Value filter = op.input(1);
  Require(filter.size() > 0 || kind == ConvKind::kDepthwise, "the filter ", filter.shape(),
          " is empty");
  const Geometry geometry = Measure(op, kind, input.shape(), filter.shape());
  if (geometry.is_trivial)
    return format.Restore(Full(op.function(), input.dtype(), geometry.output, 0));
  const Value sum = Conv(input, Reshape(filter, geometry.filter), geometry.attrs);
  return format.Restore(Convert(sum, input.dtype()));
}

void AddConvolutionOps(OpTable& table) {
  const char* const planar =
      "padding: 'SAME'|'VALID'|'EXPLICIT', explicit_paddings: list(int) = [], "
      "data_format: 'NHWC'|'NCHW' = 'NHWC', dilations: list(int) = [1,1,1,1]";
  AddWithGradients<ConvKind::k2D>(table, "Conv2D", "", planar);
  AddWithGradients<ConvKind::kDepthwise>(table, "DepthwiseConv2dNative", "", planar);
  AddWithGradients<ConvKind::k3D>(
      table, "Conv3D", "V2",
      "padding: 'SAME'|'VALID', data_format: 'NDHWC'|'NCDHW' = 'NDHWC', "
      "dilations: list(int) = [1,1,1,1,1]");
}

}  // namespace frit::ops
