// `convolution`, as which JAX also writes both of its gradients.

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/products.h"

namespace frit::stablehlo {
namespace {

Dims Around(int64_t first, const Dims& middle, int64_t last) {
  return JoinDims({{first}, middle, {last}});
}

// Takes the input as [batch, spatial..., channels] and the filter as [spatial..., in, out], and
// gives the result in the input's layout.
class Convolution {
 public:
  Convolution(const OpContext& op, const Extents& output)
      : output_(output),
        spatial_(static_cast<int>(output.size()) - 2),
        strides_(op.PerAxis("window_strides", spatial_, 1)),
        spread_(op.PerAxis("lhs_dilation", spatial_, 1)),
        dilations_(op.PerAxis("rhs_dilation", spatial_, 1)),
        groups_(op.attr("feature_group_count").Integer()),
        batch_groups_(op.attr("batch_group_count").Integer()) {
    Require(std::min(groups_, batch_groups_) == 1, "it must have one group of some kind");
    const Dims padding = op.PerAxis("padding", 2 * strides_.size(), INT64_MIN);
    for (size_t i = 0; i < padding.size(); ++i) (i % 2 == 0 ? low_ : high_).push_back(padding[i]);
    sums_over_batch_ =
        op.attr("input_feature_dimension").Integer() < op.attr("input_batch_dimension").Integer();
  }

  Value operator()(Value input, Value filter) const {
    if (input.size() == 0 || filter.size() == 0 || NumElements(output_) == 0) {
      return Full(input.function(), input.dtype(), output_, 0);
    }
    // A gradient is about as large as its image, and so larger than the filter that it gives.
    const bool is_filter_gradient = sums_over_batch_ && groups_ == 1 &&
                                    4 * NumElements(SubDims(filter.shape(), 0, spatial_)) >=
                                        NumElements(SubDims(output_, 1, spatial_ + 1));
    if (batch_groups_ > 1 || is_filter_gradient) return AsFilterGradient(input, filter);
    if (!AllEqual(spread_, 1)) return AsInputGradient(input, filter);
    Window window{.strides = strides_, .dilations = dilations_};
    const Value cropped = Crop(input, high_, window);
    return Conv(cropped, filter, {window, groups_});
  }

 private:
  // Spreads the input and cuts off what negative padding does. The window gets the rest.
  Value Crop(Value input, const Dims& high, Window& window) const {
    Dims before;
    Dims after;
    Dims holes;
    for (int axis = 0; axis < spatial_; ++axis) {
      before.push_back(Least(low_[axis], 0));
      after.push_back(Least(high[axis], 0));
      holes.push_back(spread_[axis] - 1);
      window.low.push_back(Greatest(low_[axis], 0));
      window.high.push_back(Greatest(high[axis], 0));
    }
    return PadOrCrop(input, 0, Around(0, before, 0), Around(0, after, 0), Around(0, holes, 0));
  }

  Value AsFilterGradient(Value input, Value gradient) const {
    Dims high;
    for (int axis = 0; axis < spatial_; ++axis) {
      const Extent read = AddExtents(MultiplyExtents(output_[axis + 1] - 1, strides_[axis]),
                                     MultiplyExtents(gradient.dim(axis) - 1, dilations_[axis]));
      const Extent missing =
          read - MultiplyExtents(input.dim(axis + 1) - 1, spread_[axis]) - low_[axis];
      high.push_back(missing > -dilations_[axis] ? Greatest(missing, 0) : missing);
    }
    const Dims inner = AxisRange(1, spatial_ + 1);
    Window window{.strides = dilations_, .dilations = strides_};
    const Value image = Crop(Transpose(input, Around(spatial_ + 1, inner, 0)), high, window);
    const Value filter =
        ConvFilterGrad(image, MoveAxis(gradient, spatial_, 0),
                       JoinDims({Picked(output_, inner), {output_.front(), output_.back()}}),
                       {window, batch_groups_});
    return MoveAxis(filter, spatial_, 0);
  }

  // The filter of the convolution whose gradient this is: reversed, and from `out` to `in`.
  Value ForwardFilter(Value filter) const {
    const Extents taps = SubDims(filter.shape(), 0, spatial_);
    const Extent in = filter.dim(-2);
    const Extent out = filter.dim(-1) / groups_;
    const Dims tap_axes = AxisRange(0, spatial_);
    const Value grouped = Reshape(Reverse(filter, tap_axes), JoinDims({taps, {in, groups_, out}}));
    return Reshape(Transpose(grouped, JoinDims({tap_axes, {spatial_ + 2, spatial_ + 1, spatial_}})),
                   JoinDims({taps, {out, groups_ * in}}));
  }

  // This multiplies none of the zeros that spreading the input puts in.
  Value AsInputGradient(Value gradient, Value filter) const {
    Window window{.strides = spread_, .dilations = dilations_};
    Extents image = output_;
    Dims zeros_before;
    Dims zeros_after;
    for (int axis = 0; axis < spatial_; ++axis) {
      const Extent reach = MultiplyExtents(filter.dim(axis) - 1, dilations_[axis]);
      const Extent beyond = high_[axis] - reach;
      zeros_before.push_back(Greatest(low_[axis] - reach, 0));
      zeros_after.push_back(beyond >= spread_[axis] ? beyond : Extent(0));
      window.low.push_back(Greatest(reach - low_[axis], 0));
      window.high.push_back(Greatest(-beyond, 0));
      image[axis + 1] = MultiplyExtents(gradient.dim(axis + 1) - 1, spread_[axis]) + 1 - reach +
                        low_[axis] + high_[axis] - zeros_before.back() - zeros_after.back();
      if (image[axis + 1] <= 0) Decline("its result reads nothing but padding");
    }
    const Value all = Pad(ConvInputGrad(gradient, ForwardFilter(filter), image, {window, groups_}),
                          0, Around(0, zeros_before, 0), Around(0, zeros_after, 0));
    return Slice(all, Dims(all.rank(), 0), output_, Around(1, strides_, 1));
  }

  const Extents output_;
  const int spatial_;
  const Dims strides_;
  const Dims spread_;
  const Dims dilations_;
  const int64_t groups_;
  const int64_t batch_groups_;
  Dims low_;
  Dims high_;
  bool sums_over_batch_;  // What it calls features comes first, as a real batch does.
};

Array LowerConvolution(OpContext& op) {
  const int rank = op.result_type().rank();
  const auto image_axes = [&](const std::string& side) {
    const Dims axes = Around(op.Axis(side + "_batch_dimension", rank),
                             op.Axes(side + "_spatial_dimensions", rank),
                             op.Axis(side + "_feature_dimension", rank));
    Require(std::ssize(axes) == rank && OtherAxes(rank, {axes}).empty(), "it must name each ", side,
            " axis once");
    return axes;
  };
  const Dims input_axes = image_axes("input");
  const Dims output_axes = image_axes("output");
  const Dims filter_axes = JoinDims({op.Axes("kernel_spatial_dimensions", rank),
                                     {op.Axis("kernel_input_feature_dimension", rank),
                                      op.Axis("kernel_output_feature_dimension", rank)}});
  const Dims is_reversed = op.PerAxis("window_reversal", rank - 2, 0);
  Dims reversed;
  for (int axis = 0; axis < rank - 2; ++axis) {
    if (is_reversed[axis] != 0) reversed.push_back(axis);
  }
  NotePrecision(op);
  const Convolution convolve(op, Picked(op.result_type().shape, output_axes));
  return Multiply(op.array(0), op.array(1), op.result_type().dtype, [&](Value a, Value b) {
    Require(a.rank() == rank && b.rank() == rank, "its operands differ in rank");
    return SortAxes(
        convolve(Transpose(a, input_axes), Reverse(Transpose(b, filter_axes), reversed)),
        output_axes);
  });
}

}  // namespace

void AddConvolution(OpTable& table) {
  table.Add(
      "convolution_v1 batch_group_count feature_group_count input_batch_dimension "
      "input_feature_dimension input_spatial_dimensions kernel_input_feature_dimension "
      "kernel_output_feature_dimension kernel_spatial_dimensions lhs_dilation "
      "output_batch_dimension output_feature_dimension output_spatial_dimensions padding "
      "precision_config rhs_dilation window_reversal window_strides",
      LowerConvolution);
}

}  // namespace frit::stablehlo
