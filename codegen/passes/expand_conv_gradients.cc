#include "codegen/passes/expand_conv_gradients.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "codegen/composites/arrays.h"
#include "codegen/composites/pooling.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/type_inference.h"

namespace frit::ir {
namespace {

// More pieces than this cost more to compile than the alternatives cost to run.
constexpr int64_t kMostPieces = 16;
// How much longer than the gradient an axis may be before too many of its taps meet only padding.
constexpr int64_t kMostPaddingFactor = 2;
constexpr int64_t kMostPlanesApart = 4;
constexpr int64_t kLeastBlockPositions = 48;
constexpr int64_t kLeastBandChannels = 16;
constexpr int64_t kMostBandChannels = 128;

// What a product with `factor` gives where it has no terms.
Value Zeros(Value factor, const Shape& shape) {
  return Broadcast(Scalar(factor.function(), ProductType(factor.dtype()), 0), shape, {});
}

// Positions [start, start + size) along `axis`, with zeros where `x` has none. `start` is not
// negative.
Value CropOrPad(Value x, int axis, Extent start, Extent size) {
  const Extent present = Clamped(x.dim(axis) - start, 0, size);
  return PadAxis(SliceAxis(x, axis, start, present), 0.0, axis, 0, size - present);
}

// Builds conv_input_grad with one convolution for each phase.
class PhaseExpansion {
 public:
  PhaseExpansion(const Shape& input, const ConvAttrs& forward)
      : input_(input), forward_(forward), spatial_(static_cast<int>(input.size()) - 2) {}

  Value Build(Value gradient, Value filter) const {
    // [taps..., channels, groups * features] becomes [taps..., features, groups * channels].
    const Dims& taps = forward_.window.sizes;
    const Extent features = filter.dim(-1) / forward_.groups;
    filter = Reshape(filter, JoinDims({taps, Dims{filter.dim(-2), forward_.groups, features}}));
    filter = Transpose(
        filter, JoinDims({AxisRange(0, spatial_), Dims{spatial_ + 2, spatial_ + 1, spatial_}}));
    filter = Reshape(filter, JoinDims({taps, Dims{features, input_.back()}}));
    return Interleave(0, gradient, filter, {.groups = forward_.groups});
  }

 private:
  Extent PhaseCount(int axis) const {
    return Least(forward_.window.strides[axis], input_[axis + 1]);
  }
  Extent PhaseExtent(int axis) const { return CeilDiv(input_[axis + 1], PhaseCount(axis)); }

  // The result's shape once a phase is chosen along each of the first `axes` spatial axes.
  Shape PhaseShape(int axes) const {
    Shape shape = input_;
    for (int axis = 0; axis < axes; ++axis) shape[axis + 1] = PhaseExtent(axis);
    return shape;
  }

  // All the phases along the axes from `axis` on. `conv` has the window of those before it.
  Value Interleave(int axis, Value gradient, Value filter, const ConvAttrs& conv) const {
    if (axis == spatial_) return Conv(gradient, filter, conv);
    if (PhaseCount(axis) == 1) return Phase(axis, 0, gradient, filter, conv);
    Shape shape = PhaseShape(axis + 1);
    Shape piece_shape = shape;
    piece_shape.insert(piece_shape.begin() + axis + 2, 1);
    std::vector<Value> pieces;
    pieces.reserve(PhaseCount(axis));
    for (int64_t phase = 0; phase < PhaseCount(axis); ++phase) {
      pieces.push_back(Reshape(Phase(axis, phase, gradient, filter, conv), piece_shape));
    }
    shape[axis + 1] *= PhaseCount(axis);
    return SliceAxis(Reshape(Concat(pieces, axis + 2), shape), axis + 1, 0, input_[axis + 1]);
  }

  // Input `j * stride + phase` meets output `j + (phase + low - tap * dilation) / stride`, for the
  // taps where that division is exact.
  Value Phase(int axis, Extent phase, Value gradient, Value filter, ConvAttrs conv) const {
    const Window& window = forward_.window;
    const Extent stride = window.strides[axis];
    const Extent common = Gcd(stride, window.dilations[axis]);
    const auto distance = [&](Extent tap) {
      return phase + window.low[axis] - tap * window.dilations[axis];
    };
    Extent last_tap = window.sizes[axis] - 1;
    while (last_tap >= 0 && distance(last_tap) % stride != 0) last_tap -= 1;
    if (last_tap < 0) return Zeros(gradient, PhaseShape(axis + 1));

    const Extent tap_step = stride / common;
    const Extent taps = last_tap / tap_step + 1;
    const Extent dilation = window.dilations[axis] / common;
    // The outputs that the phase reads, and those of them that exist.
    const Extent begin = distance(last_tap) / stride;
    const Extent end = begin + PhaseExtent(axis) + (taps - 1) * dilation;
    const Extent real_begin = Greatest(begin, 0);
    const Extent real_end = Least(end, gradient.dim(axis + 1));
    if (real_begin >= real_end) return Zeros(gradient, PhaseShape(axis + 1));

    conv.window.dilations.push_back(dilation);
    conv.window.low.push_back(real_begin - begin);
    conv.window.high.push_back(end - real_end);
    gradient = SliceAxis(gradient, axis + 1, real_begin, real_end - real_begin);
    return Interleave(axis + 1, gradient, SliceAxis(filter, axis, last_tap, taps, -tap_step), conv);
  }

  const Shape& input_;
  const ConvAttrs& forward_;
  int spatial_;
};

// Builds an undilated conv_input_grad as one convolution whose features are the phases, and then
// moves those into space. Nothing is wasted if the strides divide the filter's sizes.
Value InputGradientWithPhasesAsFeatures(Value gradient, Value filter, const Shape& input,
                                        const ConvAttrs& forward) {
  const Extents& strides = forward.window.strides;
  const auto spatial = static_cast<int>(strides.size());
  const int64_t groups = forward.groups;
  const Extent channels = filter.dim(-2);
  const Extent features = filter.dim(-1) / groups;
  Dims taps;        // For each phase.
  Shape split;      // [taps, phases] for each axis.
  Dims tap_axes;    // Within `split`.
  Dims phase_axes;  // Likewise.
  ConvAttrs conv{.groups = groups};
  for (int axis = 0; axis < spatial; ++axis) {
    taps.push_back(CeilDiv(filter.dim(axis), strides[axis]));
    filter = CropOrPad(filter, axis, 0, taps[axis] * strides[axis]);
    split.insert(split.end(), {taps[axis], strides[axis]});
    tap_axes.push_back(2 * axis);
    phase_axes.push_back(2 * axis + 1);
    conv.window.low.push_back(taps[axis] - 1);
  }
  conv.window.high = conv.window.low;
  filter = Reverse(Reshape(filter, JoinDims({split, Dims{channels, groups, features}})), tap_axes);
  filter = Transpose(filter, JoinDims({tap_axes, Dims{2 * spatial + 2, 2 * spatial + 1}, phase_axes,
                                       Dims{2 * spatial}}));
  filter = Reshape(filter, JoinDims({taps, Dims{features, NumElements(strides) * input.back()}}));

  Value result = Conv(gradient, filter, conv);
  Shape shape = result.shape();
  result = Reshape(
      result, JoinDims({SubDims(shape, 0, spatial + 1), Dims{groups}, strides, Dims{channels}}));
  Dims order = {0};
  for (int axis = 0; axis < spatial; ++axis) {
    order.insert(order.end(), {1 + axis, spatial + 2 + axis});
    shape[1 + axis] *= strides[axis];
  }
  shape.back() = input.back();
  result = Reshape(Transpose(result, JoinDims({order, Dims{spatial + 1, 2 * spatial + 2}})), shape);
  for (int axis = 0; axis < spatial; ++axis) {
    result = CropOrPad(result, 1 + axis, forward.window.low[axis], input[1 + axis]);
  }
  return result;
}

Value InputGradient(Value gradient, Value filter, const Shape& input, const ConvAttrs& conv);

// Gives each tap along `axis` channels of its own, and then sums those where they belong. Unlike a
// convolution by the reversed filter, that multiplies no padding.
Value InputGradientWithTapsAsChannels(Value gradient, Value filter, const Shape& input,
                                      const ConvAttrs& forward, int axis) {
  const int last = filter.rank() - 1;
  const Extent taps = filter.dim(axis);
  const Extent channels = filter.dim(-2);
  Shape shape = filter.shape();
  shape[axis] = 1;
  shape[last - 1] = taps * channels;
  filter = Reshape(MoveAxis(filter, axis, last - 2), shape);

  ConvAttrs conv = forward;
  conv.window.sizes[axis] = conv.window.strides[axis] = 1;
  conv.window.low[axis] = conv.window.high[axis] = 0;
  shape = input;
  shape[axis + 1] = gradient.dim(axis + 1);
  shape[last] *= taps;
  Value windows = InputGradient(gradient, filter, shape, conv);
  windows = Reshape(windows, JoinDims({SubDims(shape, 0, last), {forward.groups, taps, channels}}));
  return Reshape(Fold(MoveAxis(windows, last + 1, axis + 2), axis + 1, forward.window.strides[axis],
                      forward.window.low[axis], input[axis + 1]),
                 input);
}

Value InputGradient(Value gradient, Value filter, const Shape& input, const ConvAttrs& conv) {
  const Window& window = conv.window;
  for (int axis = gradient.rank() - 3; axis >= 0; --axis) {
    const Extent reached = gradient.dim(axis + 1) * window.strides[axis];
    if (window.dilations[axis] == 1 && window.sizes[axis] > window.strides[axis] &&
        input[axis + 1] > kMostPaddingFactor * reached) {
      return InputGradientWithTapsAsChannels(gradient, filter, input, conv, axis);
    }
  }
  const Extent phases = NumElements(window.strides);
  const bool strides_divide = std::ranges::equal(
      window.sizes, window.strides, [](Extent size, Extent stride) { return size % stride == 0; });
  if (phases > 1 && AllEqual(window.dilations, 1) &&
      (phases > kMostPieces || (strides_divide && conv.groups == 1))) {
    return InputGradientWithPhasesAsFeatures(gradient, filter, input, conv);
  }
  return PhaseExpansion(input, conv).Build(gradient, filter);
}

// For a depthwise convolution of too few channels for a vector, so that lanes run along each line.
Value FilterGradientByPlanes(Value padded, Value gradient, const Shape& filter,
                             const Window& window) {
  const int last = padded.rank() - 1;
  const Extent planes = padded.dim(last);
  const Extent line = gradient.dim(last - 1);
  const Extent lines = gradient.size() / gradient.dim(last) / line;
  const DType wide = ProductType(padded.dtype());
  const Value images =
      Reshape(Copy(MoveAxis(padded, last, 0)),
              JoinDims({{planes * padded.dim(0)}, SubDims(padded.shape(), 1, last), {1}}));
  const Value patches = Reshape(Patches(images, gradient.shape(), window),
                                {planes, 1, lines, line, NumElements(window.sizes)});
  gradient =
      Reshape(Copy(MoveAxis(gradient, last, 0)), {planes, filter.back() / planes, lines, 1, line});
  const Value partial =
      Copy(ReduceSum(Convert(MoveAxis(patches, 3, 4), wide) * Convert(gradient, wide), {4}));
  return Reshape(MoveAxis(ReduceSum(partial, {2}), 2, 0), filter);
}

Value FilterGradient(Value input, Value gradient, const Shape& filter, const ConvAttrs& conv) {
  const Window& window = conv.window;
  const Value padded = PadForWindow(input, 0.0, window);
  if (conv.groups > 1 && input.dim(-1) == conv.groups && conv.groups <= kMostPlanesApart &&
      gradient.dim(-2) >= kLeastBandChannels) {
    return FilterGradientByPlanes(padded, gradient, filter, window);
  }
  Value patches = Patches(padded, gradient.shape(), window);
  const Extent rows = gradient.size() / gradient.dim(-1);
  if (conv.groups == 1) {
    const int rank = gradient.rank();
    const Dims positions = AxisRange(rank, 2 * rank - 1);
    return Dot(patches, gradient, JoinDims({positions, AxisRange(0, rank - 1)}),
               JoinDims({positions, Dims{rank - 1}}), rank);
  }
  const Extent taps = NumElements(window.sizes);
  const Extent channels = input.dim(-1) / conv.groups;
  const Extent features = filter.back() / conv.groups;
  const bool repeats =
      filter.back() >= kLeastBandChannels && RepeatsInRegisters(channels, features);
  if (channels > 1 && !repeats) {
    // The result is [taps..., channels, groups, features], and the positions are summed.
    const int group = gradient.rank() - 1;
    const Dims positions = AxisRange(group + 2, (2 * group) + 2);
    return Reshape(Dot(ByGroup(patches, conv.groups), ByGroup(gradient, conv.groups),
                       JoinDims({positions, AxisRange(0, group - 1), Dims{group, group - 1}}),
                       JoinDims({positions, Dims{group, group + 1}}), group + 2),
                   filter);
  }
  // Every tap reads a block of positions and a band of channels again, so those fit in L1.
  const Extent line = gradient.dim(-2);
  Extent block = line;
  while (block < rows && (rows % block != 0 || block < kLeastBlockPositions * channels))
    block += line;
  if (repeats) {
    const Shape shape = {rows / block, block, taps, conv.groups, channels};
    patches = Broadcast(Reshape(patches, shape), JoinDims({shape, {features}}), AxisRange(0, 5));
    patches = Reshape(Transpose(patches, {0, 1, 4, 2, 3, 5}),
                      {rows / block, block, channels, taps, filter.back()});
    gradient = Reshape(gradient, {rows / block, block, filter.back()});
    const Value partial = Copy(Dot(patches, gradient, {0, 4, 1, 2, 3}, {0, 4, 3}, 4));
    return Reshape(Transpose(ReduceSum(partial, {0}), {1, 0, 2}), filter);
  }
  const Extent band =
      conv.groups % kLeastBandChannels != 0
          ? Extent(conv.groups)
          : kLeastBandChannels * LargestDivisor(conv.groups / kLeastBandChannels,
                                                kMostBandChannels / kLeastBandChannels);
  const Extent bands = conv.groups / band;
  const DType wide = ProductType(input.dtype());
  patches = Reshape(patches, {rows / block, block, taps, bands, band, 1});
  patches = Convert(Transpose(patches, {0, 1, 3, 2, 4, 5}), wide);
  gradient = Convert(Reshape(gradient, {rows / block, block, bands, 1, band, features}), wide);
  const Value partial = Copy(ReduceSum(patches * gradient, {1}));
  const Value by_tap = Transpose(ReduceSum(partial, {0}), {1, 0, 2, 3});
  return Reshape(by_tap, filter);
}

bool IsConvGradient(const Instruction& op) {
  return op.opcode == Opcode::kConvInputGrad || op.opcode == Opcode::kConvFilterGrad;
}

}  // namespace

bool RepeatsInRegisters(Extent channels, Extent features) {
  return channels <= features && (features == 2 || features == 4 || features == 8);
}

bool ExpandConvGradients(Function& function) {
  return RewriteWhere(
      function, IsConvGradient,
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        if (old.type.size() == 0 || operands[0].size() == 0 || operands[1].size() == 0) {
          return Zeros(operands[0], old.type.shape);
        }
        const auto expand = old.opcode == Opcode::kConvInputGrad ? InputGradient : FilterGradient;
        return expand(operands[0], operands[1], old.type.shape, old.attrs<ConvAttrs>());
      });
}

}  // namespace frit::ir
