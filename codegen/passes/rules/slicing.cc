#include <algorithm>
#include <vector>

#include "codegen/analysis/index_ranges.h"
#include "codegen/analysis/patterns.h"
#include "codegen/analysis/value_table.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

// The lowest and highest positions that a slice reads along an axis.
std::pair<Extent, Extent> Reach(Value slice, int axis) {
  const auto& attrs = slice->attrs<SliceAttrs>();
  const Extent first = attrs.starts[axis];
  const Extent last = first + (slice.dim(axis) - 1) * attrs.strides[axis];
  return {Least(first, last), Greatest(first, last)};
}

Value SliceSlice(Value value, Value inner) {
  SliceAttrs slice = value->attrs<SliceAttrs>();
  const auto& first = inner->attrs<SliceAttrs>();
  for (int axis = 0; axis < value.rank(); ++axis) {
    slice.starts[axis] = first.starts[axis] + slice.starts[axis] * first.strides[axis];
    slice.strides[axis] *= first.strides[axis];
  }
  return Slice(inner.operand(0), slice.starts, value.shape(), slice.strides);
}

Value SliceBroadcast(Value value, Value broadcast) {
  const auto& slice = value->attrs<SliceAttrs>();
  const Dims& axes = broadcast->attrs<AxesAttrs>().axes;
  SliceAttrs inner;
  Shape sizes;
  for (const int64_t axis : axes) {
    inner.starts.push_back(slice.starts[axis]);
    inner.strides.push_back(slice.strides[axis]);
    sizes.push_back(value.dim(axis));
  }
  return Broadcast(Slice(broadcast.operand(0), inner.starts, sizes, inner.strides), value.shape(),
                   axes);
}

// Drops the pieces that the slice does not reach.
Value SliceConcat(Value value, Value concat) {
  const int axis = concat->attrs<AxisAttrs>().axis;
  const auto [lowest, highest] = Reach(value, axis);
  SliceAttrs slice = value->attrs<SliceAttrs>();
  std::vector<Value> pieces;
  Extent end = 0;
  for (int i = 0; end <= highest; ++i) {
    end += concat.operand(i).dim(axis);
    if (end <= lowest) {
      slice.starts[axis] -= concat.operand(i).dim(axis);
    } else {
      pieces.push_back(concat.operand(i));
    }
  }
  if (pieces.size() == concat->operands.size()) return {};
  return Slice(Concat(pieces, axis), slice.starts, value.shape(), slice.strides);
}

// For a slice that reads no padding, or nothing else.
Value SlicePad(Value value, Value padded) {
  const auto& pad = padded->attrs<PadAttrs>();
  SliceAttrs slice = value->attrs<SliceAttrs>();
  bool inside = AllEqual(pad.interior, 0);
  for (int axis = 0; axis < value.rank(); ++axis) {
    const auto [lowest, highest] = Reach(value, axis);
    const Extent end = padded.dim(axis) - pad.high[axis];
    if (highest < pad.low[axis] || lowest >= end)
      return Broadcast(padded.operand(1), value.shape(), {});
    inside = inside && lowest >= pad.low[axis] && highest < end;
    slice.starts[axis] -= pad.low[axis];
  }
  return inside ? Slice(padded.operand(0), slice.starts, value.shape(), slice.strides) : Value();
}

Value SimplifySlice(Value value, Value x) {
  const auto& slice = value->attrs<SliceAttrs>();
  Extents strides = slice.strides;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.dim(axis) == 1) strides[axis] = 1;
  }
  if (strides != slice.strides) return Slice(x, slice.starts, value.shape(), strides);
  if (value.shape() == x.shape() && AllEqual(strides, 1)) return x;
  switch (x.opcode()) {
    case Opcode::kSlice: return SliceSlice(value, x);
    case Opcode::kBroadcast: return SliceBroadcast(value, x);
    case Opcode::kConcat: return SliceConcat(value, x);
    case Opcode::kPad: return SlicePad(value, x);
    default: return {};
  }
}

Value SimplifyPad(Value value, Value x, Value fill) {
  if (value.shape() == x.shape()) return x;
  if (x.opcode() == Opcode::kBroadcast && x.operand(0) == fill)
    return Broadcast(fill, value.shape(), {});
  PadAttrs pad = value->attrs<PadAttrs>();
  if (x.opcode() != Opcode::kPad || x.operand(1) != fill || !AllEqual(pad.interior, 0)) return {};
  const auto& first = x->attrs<PadAttrs>();
  for (int axis = 0; axis < value.rank(); ++axis) {
    pad.low[axis] += first.low[axis];
    pad.high[axis] += first.high[axis];
  }
  return Pad(x.operand(0), fill, pad.low, pad.high, first.interior);
}

// Two neighbours in a concat as one value, if one instruction can produce both.
Value JoinPieces(Value a, Value b, int axis) {
  if (a.opcode() != b.opcode() || a->operands.size() != 1 ||
      !AreSameValue(a->operands[0], b->operands[0]))
    return {};
  Shape shape = a.shape();
  shape[axis] += b.dim(axis);
  if (a.opcode() == Opcode::kBroadcast && a.operand(0).rank() == 0)
    return Broadcast(a.operand(0), shape, {});
  if (a.opcode() != Opcode::kSlice) return {};
  const auto& slice = a->attrs<SliceAttrs>();
  SliceAttrs continuation = slice;
  continuation.starts[axis] += a.dim(axis) * slice.strides[axis];
  if (b->attrs<SliceAttrs>() != continuation) return {};
  return Slice(a.operand(0), slice.starts, shape, slice.strides);
}

Value SimplifyConcat(Value value) {
  // Flattening a long chain of concats without a bound would take quadratic time.
  constexpr size_t kMostFlattenedPieces = 32;
  const int axis = value->attrs<AxisAttrs>().axis;
  std::vector<Value> pieces;
  bool changed = value->operands.size() == 1;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    const Value piece = value.operand(i);
    if (piece.opcode() == Opcode::kConcat && piece->attributes == value->attributes &&
        piece->operands.size() + value->operands.size() <= kMostFlattenedPieces) {
      for (const Instruction* inner : piece->operands) pieces.emplace_back(value.function(), inner);
      changed = true;
    } else if (const Value joined =
                   pieces.empty() ? Value() : JoinPieces(pieces.back(), piece, axis)) {
      pieces.back() = joined;
      changed = true;
    } else {
      pieces.push_back(piece);
    }
  }
  return changed ? Concat(pieces, axis) : Value();
}

Extent ClampedIndex(const ConstantAttrs& indices, int64_t i, Extent highest) {
  const Extent index = indices.element(i);
  if (indices.sample.dtype() == DType::kUInt64 && index < 0) return highest;
  return Clamped(index, 0, highest);
}

// Of the indices, once they are clamped.
std::optional<Steps> StepsOfIndices(Value indices, Extent highest) {
  const Extent count = indices.size();
  if (const std::optional<Steps> steps = StepsOf(indices); steps && count > 1) {
    const Extent last = steps->first + ((count - 1) * steps->step);
    if (Least(steps->first, last) < 0 || Greatest(steps->first, last) > highest)
      return std::nullopt;
    return steps;
  }
  const std::optional<ConstantAttrs> known = TryEvaluate(indices);
  if (!known) return std::nullopt;
  const auto index = [&](int64_t i) { return ClampedIndex(*known, i, highest); };
  const Steps steps{index(0), count == 1 ? Extent(1) : index(1) - index(0)};
  for (int64_t i = 2; i < count; ++i) {
    if (index(i) != index(i - 1) + steps.step) return std::nullopt;
  }
  return steps;
}

Value SimplifyDynamicSlice(Value value, Value x) {
  Extents starts(x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extent slack = x.dim(axis) - value.dim(axis);
    if (slack == 0) continue;
    const ConstantAttrs* start = ConstantOf(value.operand(1 + axis));
    if (start == nullptr) return {};
    starts[axis] = ClampedIndex(*start, 0, slack);
  }
  return Slice(x, starts, value.shape());
}

// Such as the overlapping frames of a signal.
Value GatherOnGrid(Value value, Value x, Value indices, int axis) {
  const std::optional<Grid> grid = indices.rank() > 1 ? GridOf(indices) : std::nullopt;
  if (!grid || grid->first < 0) return {};
  const Extents pitches = RowMajorStrides(x.shape());
  Extents strides = SubDims(pitches, 0, axis);
  Extent last = grid->first;
  for (int i = 0; i < indices.rank(); ++i) {
    if (grid->steps[i] < 0) return {};
    last += grid->steps[i] * (indices.dim(i) - 1);
    strides.push_back(grid->steps[i] * pitches[axis]);
  }
  if (last >= x.dim(axis)) return {};
  const Extent start = grid->first * pitches[axis];
  return Restride(SliceAxis(Reshape(x, {x.size()}), 0, start, x.size() - start), value.shape(),
                  JoinDims({strides, SubDims(pitches, axis + 1)}));
}

Value SimplifyGather(Value value, Value x) {
  if (const ConstantAttrs* splat = SplatOf(x))
    return Splat(value.function(), *splat, value.shape());
  const auto& gather = value->attrs<GatherAttrs>();
  if (gather.batch_axes != 0) return {};
  const std::optional<Steps> steps = StepsOfIndices(value.operand(1), x.dim(gather.axis) - 1);
  if (!steps) return GatherOnGrid(value, x, value.operand(1), gather.axis);
  if (steps->step == 0) return {};
  return Reshape(SliceAxis(x, gather.axis, steps->first, value.operand(1).size(), steps->step),
                 value.shape());
}

}  // namespace

Value SimplifySlicing(Value value) {
  switch (value.opcode()) {
    case Opcode::kSlice: return SimplifySlice(value, value.operand(0));
    case Opcode::kPad: return SimplifyPad(value, value.operand(0), value.operand(1));
    case Opcode::kConcat: return SimplifyConcat(value);
    case Opcode::kDynamicSlice: return SimplifyDynamicSlice(value, value.operand(0));
    case Opcode::kDynamicUpdateSlice:
      return value.operand(1).shape() == value.shape() ? value.operand(1) : Value();
    case Opcode::kGather: return SimplifyGather(value, value.operand(0));
    default: return {};
  }
}

}  // namespace frit::ir::rules
