#include <array>

#include "absl/algorithm/container.h"
#include "codegen/analysis/patterns.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

// Reduces before broadcasting. Combining n copies of a value is that value, or n times it.
Value ReduceBroadcast(Value value, Value broadcast) {
  const auto& [combine, reduced] = value->attrs<ReduceAttrs>();
  if (combine == Opcode::kMul) return {};
  const Dims& varying = broadcast->attrs<AxesAttrs>().axes;
  Dims inner_axes;
  Dims result_axes;
  Extent copies = broadcast.size() / value.size();
  for (int i = 0; i < std::ssize(varying); ++i) {
    const auto next = absl::c_lower_bound(reduced, varying[i]);
    if (next != reduced.end() && *next == varying[i]) {
      inner_axes.push_back(i);
      copies /= broadcast.dim(varying[i]);
    } else {
      result_axes.push_back(varying[i] - (next - reduced.begin()));
    }
  }
  const DType wide = AccumulatorType(value.dtype());
  Value x = Reduce(combine, Convert(broadcast.operand(0), wide), inner_axes);
  if (combine == Opcode::kAdd) x = x * IntegerScalar(value.function(), wide, copies);
  return Broadcast(Convert(x, value.dtype()), value.shape(), result_axes);
}

Value SimplifyReduce(Value value, Value x) {
  if (x.size() == value.size()) return Reshape(x, value.shape());
  return x.opcode() == Opcode::kBroadcast ? ReduceBroadcast(value, x) : Value();
}

// Adds the padding of `x` to a window whose axes start at `first_axis`, if it has no other.
bool AbsorbPadding(Value x, int first_axis, Window& window) {
  const auto& pad = x->attrs<PadAttrs>();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int i = axis - first_axis;
    if (x.dim(axis) == x.operand(0).dim(axis)) continue;
    if (pad.interior[axis] != 0 || i < 0 || i >= std::ssize(window.sizes)) return false;
    window.low[i] += pad.low[axis];
    window.high[i] += pad.high[axis];
  }
  return true;
}

// Whether each position of a window reaches past either end of `extents`.
Value ReachesPadding(Value pooled, const Window& window, const Shape& extents) {
  Value reaches;
  for (int axis = 0; axis < pooled.rank(); ++axis) {
    if (window.low[axis] == 0 && window.high[axis] == 0) continue;
    const auto number = [&](Extent n) {
      return IntegerScalar(pooled.function(), DType::kInt64, n);
    };
    const Value start = Iota(pooled.function(), {DType::kInt64, {pooled.dim(axis)}}, 0) *
                            number(window.strides[axis]) -
                        number(window.low[axis]);
    const Extent span = (window.sizes[axis] - 1) * window.dilations[axis];
    const Value along = Broadcast(Lt(start, number(0)) | Ge(start, number(extents[axis] - span)),
                                  pooled.shape(), {axis});
    reaches = reaches ? reaches | along : along;
  }
  return reaches;
}

// An extremum needs to see the fill only once, so the padded copy need not exist.
Value ExtremumOverPad(Value value, Value padded) {
  auto [combine, window] = value->attrs<ReduceWindowAttrs>();
  if (!AllEqual(window.low, 0) || !AllEqual(window.high, 0) || !AbsorbPadding(padded, 0, window)) {
    return {};
  }
  const Value pooled = ReduceWindow(combine, padded.operand(0), window);
  const Value neutral = Constant(value.function(), IdentityOf(combine, value.dtype()));
  const Value reaches = ReachesPadding(pooled, window, padded.operand(0).shape());
  return Elementwise(combine, {pooled, Select(reaches, padded.operand(1), neutral)});
}

// Drops the taps that fall on padding wherever the window is. Returns whether there were any.
bool TrimWindow(Window& window, const Shape& extents) {
  bool has_trimmed = false;
  for (size_t i = 0; i < extents.size(); ++i) {
    const Extent dilation = window.dilations[i];
    const Extent travel =
        extents[i] + window.low[i] + window.high[i] - ((window.sizes[i] - 1) * dilation) - 1;
    for (Extent* padding : {&window.low[i], &window.high[i]}) {
      const Extent idle_taps = Greatest(*padding - travel, 0) / dilation;
      *padding -= idle_taps * dilation;
      window.sizes[i] -= idle_taps;
      has_trimmed = has_trimmed || idle_taps > 0;
    }
  }
  return has_trimmed;
}

Value SimplifyReduceWindow(Value value, Value x) {
  auto [combine, window] = value->attrs<ReduceWindowAttrs>();
  if (TrimWindow(window, x.shape())) return ReduceWindow(combine, x, window);
  if (x.opcode() == Opcode::kPad && IsSplatOf(x.operand(1), IdentityOf(combine, x.dtype()))) {
    return AbsorbPadding(x, 0, window) ? ReduceWindow(combine, x.operand(0), window) : Value();
  }
  if (x.opcode() == Opcode::kPad && (combine == Opcode::kMin || combine == Opcode::kMax)) {
    if (const Value pooled = ExtremumOverPad(value, x)) return pooled;
  }
  // Along each axis, is the window one element or the whole axis?
  if (!AllEqual(window.low, 0) || !AllEqual(window.high, 0)) return {};
  Dims whole_axes;
  Shape sizes = value.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (window.sizes[axis] == 1) continue;
    if (window.sizes[axis] != x.dim(axis)) return {};
    whole_axes.push_back(axis);
    sizes[axis] = x.dim(axis);
    window.strides[axis] = 1;
  }
  return Reduce(combine, Slice(x, window.low, sizes, window.strides), whole_axes, kKeepDims);
}

Value FoldPadIntoConvolution(Value value, Value input) {
  if (input.opcode() != Opcode::kPad || !IsSplatOf(input.operand(1), 0)) return {};
  ConvAttrs conv = value->attrs<ConvAttrs>();
  if (!AbsorbPadding(input, 1, conv.window)) return {};
  return Emit(value.function(), value.opcode(), value.type(),
              std::array{input.operand(0), value.operand(1)}, conv);
}

// A filter as large as its input makes a plain product, whose long sum can be shared out.
Value SpanningConvolutionAsDot(Value value, Value input, Value filter) {
  const auto& [window, groups] = value->attrs<ConvAttrs>();
  // The sizes come first, since a look at the padding would split families of shapes by parity.
  if (groups != 1 || AllEqual(window.sizes, 1) ||
      window.sizes != SubDims(input.shape(), 1, input.rank() - 1) || !AllEqual(window.low, 0) ||
      !AllEqual(window.high, 0)) {
    return {};
  }
  const Extent depth = filter.size() / filter.dim(-1);
  return Reshape(Dot(Reshape(input, {input.dim(0), depth}),
                     Reshape(filter, {depth, filter.dim(-1)}), {0, 2}, {2, 1}, 2),
                 value.shape());
}

// An operand of a dot that sums over nothing, in the shape of the result.
Value SpreadOverResult(Value x, const Dims& labels, const Shape& shape) {
  Dims axes = AxisRange(0, x.rank());
  absl::c_sort(axes, [&](int64_t a, int64_t b) { return labels[a] < labels[b]; });
  Shape kept;
  Dims result_axes;
  for (const int64_t axis : axes) {
    if (labels[axis] >= std::ssize(shape)) break;
    kept.push_back(x.dim(axis));
    result_axes.push_back(labels[axis]);
  }
  return Broadcast(Reshape(Transpose(x, axes), kept), shape, result_axes);
}

// Packing reorders a dot's operand anyway, so a separate transpose is wasted.
bool AbsorbTranspose(Value& operand, Dims& labels) {
  if (operand.opcode() != Opcode::kTranspose) return false;
  const Dims transposed = labels;
  for (int i = 0; i < operand.rank(); ++i)
    labels[operand->attrs<AxesAttrs>().axes[i]] = transposed[i];
  operand = operand.operand(0);
  return true;
}

Value SimplifyDot(Value value, Value lhs, Value rhs) {
  DotAttrs dot = value->attrs<DotAttrs>();
  Extent terms = 1;
  for (int axis = 0; axis < lhs.rank(); ++axis) {
    if (dot.lhs[axis] >= value.rank()) terms *= lhs.dim(axis);
  }
  if (terms == 1) {
    const Value left = SpreadOverResult(Convert(lhs, value.dtype()), dot.lhs, value.shape());
    return left * SpreadOverResult(Convert(rhs, value.dtype()), dot.rhs, value.shape());
  }
  if (!AbsorbTranspose(lhs, dot.lhs) && !AbsorbTranspose(rhs, dot.rhs)) return {};
  return Dot(lhs, rhs, dot.lhs, dot.rhs, value.rank());
}

}  // namespace

Value SimplifyReductions(Value value) {
  switch (value.opcode()) {
    case Opcode::kReduce: return SimplifyReduce(value, value.operand(0));
    case Opcode::kReduceWindow: return SimplifyReduceWindow(value, value.operand(0));
    case Opcode::kScan:
      return value.dim(value->attrs<ReduceAttrs>().axes[0]) == 1 ? value.operand(0) : Value();
    case Opcode::kArgSort:
      return value.dim(value->attrs<AxisAttrs>().axis) == 1 ? FullLike(value, 0) : Value();
    case Opcode::kDot: return SimplifyDot(value, value.operand(0), value.operand(1));
    case Opcode::kConv:
      if (const Value dot = SpanningConvolutionAsDot(value, value.operand(0), value.operand(1)))
        return dot;
      [[fallthrough]];
    case Opcode::kConvFilterGrad: return FoldPadIntoConvolution(value, value.operand(0));
    default: return {};
  }
}

}  // namespace frit::ir::rules
