// Ops that join, split, repeat, reorder and pad.

#include <algorithm>
#include <array>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

Value LowerTranspose(OpContext& op) {
  const Value x = op.input(0);
  Dims permutation = op.IntsInput(1);
  Require(std::ssize(permutation) == x.rank(), "perm ", permutation, " does not fit the shape ",
          x.shape());
  for (int64_t& axis : permutation) axis = NormalizeAxis(axis, x.rank());
  Require(std::ranges::is_permutation(permutation, AxisRange(0, x.rank())), "perm ", permutation,
          " repeats an axis");
  return Transpose(x, std::move(permutation));
}

Value LowerConjugateTranspose(OpContext& op) {
  const Value transposed = LowerTranspose(op);
  return op.part() == OpContext::Part::kImaginary ? -transposed : transposed;
}

Value Concatenate(const Values& pieces, int64_t asked_axis) {
  const int axis = NormalizeAxis(asked_axis, pieces.front().rank());
  Shape common = pieces.front().shape();
  for (const Value piece : pieces) {
    if (piece.rank() == std::ssize(common)) common[axis] = piece.dim(axis);
    Require(piece.shape() == common, "shapes may differ only along axis ", axis, ": ",
            pieces.front().shape(), " vs. ", piece.shape());
  }
  return Concat(pieces, axis);
}

Value LowerConcat(OpContext& op) {
  Require(op.num_inputs() > 1, "there is nothing to concatenate");
  return Concatenate(op.inputs(1, op.num_inputs() - 1), op.IntInput(0));
}

Value LowerConcatV2(OpContext& op) {
  const int count = op.num_inputs() - 1;
  Require(count > 0, "there is nothing to concatenate");
  return Concatenate(op.inputs(0, count), op.IntInput(count));
}

Value LowerPack(OpContext& op) {
  return Stack(op.inputs(0, op.num_inputs()),
               NormalizeAxis(op.IntAttr("axis"), op.input(0).rank() + 1));
}

Values LowerUnpack(OpContext& op) {
  const Value x = op.input(0);
  const int axis = NormalizeAxis(op.IntAttr("axis"), x.rank());
  Require(x.dim(axis) == op.IntAttr("num"), "axis ", axis, " of the shape ", x.shape(),
          " must have the extent ", op.IntAttr("num"));
  Values pieces;
  for (int64_t i = 0; i < x.dim(axis); ++i) pieces.push_back(TakeAt(x, axis, i));
  return pieces;
}

Values SplitInto(Value x, int axis, const Extents& sizes) {
  Values pieces;
  Extent start = 0;
  for (const Extent size : sizes) {
    pieces.push_back(SliceAxis(x, axis, start, size));
    start += size;
  }
  return pieces;
}

Values LowerSplit(OpContext& op) {
  const Value x = op.input(1);
  op.scalar(0);
  const int axis = NormalizeAxis(op.IntInput(0), x.rank());
  const Extent count = op.IntAttr("num_split");
  Require(count > 0 && x.dim(axis) % count == 0, "axis ", axis, " of the shape ", x.shape(),
          " cannot be split evenly in ", count);
  return SplitInto(x, axis, Extents(count, x.dim(axis) / count));
}

Values LowerSplitV(OpContext& op) {
  const Value x = op.input(0);
  const int axis = NormalizeAxis(op.IntInput(2), x.rank());
  const Extents asked = op.IntsInput(1);
  Require(std::ssize(asked) == op.IntAttr("num_split"), "size_splits must have ",
          op.IntAttr("num_split"), " elements, got ", asked);
  Extent total = 0;
  for (const Extent size : asked) total = AddExtents(total, Greatest(size, 0));
  Extents sizes = asked;
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = x.dim(axis) - std::exchange(total, x.dim(axis));
  }
  Require(total == x.dim(axis) && std::ranges::all_of(sizes, [](Extent n) { return n >= 0; }),
          "size_splits ", asked, " do not add up to axis ", axis, " of the shape ", x.shape());
  return SplitInto(x, axis, sizes);
}

Value LowerBroadcastTo(OpContext& op) {
  const Value x = op.input(0);
  const Shape shape = op.ShapeInput(1);
  Require(BroadcastShapes(x.shape(), shape) == shape, "cannot broadcast the shape ", x.shape(),
          " to ", shape);
  return BroadcastTo(x, shape);
}

Value LowerTile(OpContext& op) {
  const Value x = op.input(0);
  const Extents multiples = op.IntsInput(1);
  Require(std::ssize(multiples) == x.rank(), "multiples ", multiples, " do not fit the shape ",
          x.shape());
  // An axis needs a second one in front only if it both has elements and is repeated.
  Shape spaced;
  Shape repeated;
  Shape result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    Require(multiples[axis] >= 0, "multiples must not be negative, got ", multiples);
    result.push_back(MultiplyExtents(x.dim(axis), multiples[axis]));
    if (x.dim(axis) != 1 && multiples[axis] != 1) {
      spaced.insert(spaced.end(), {1, x.dim(axis)});
      repeated.insert(repeated.end(), {multiples[axis], x.dim(axis)});
    } else {
      spaced.push_back(x.dim(axis));
      repeated.push_back(result.back());
    }
  }
  return Reshape(BroadcastTo(Reshape(x, spaced), repeated), result);
}

Value LowerReverse(OpContext& op) {
  const Value x = op.input(0);
  if (x.rank() == 0) return x;
  const Dims flags = op.IntsInput(1);
  Require(std::ssize(flags) == x.rank(), "dims ", flags, " do not fit the shape ", x.shape());
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (flags[axis] != 0) axes.push_back(axis);
  }
  return Reverse(x, axes);
}

Value LowerReverseV2(OpContext& op) {
  const Value x = op.input(0);
  if (x.rank() == 0 || x.size() == 0) return x;
  return Reverse(x, NormalizeAxes(op.IntsInput(1), x.rank()));
}

Value LowerReverseSequence(OpContext& op) {
  const Value x = op.input(0);
  const Value lengths = op.input(1, 1);
  Require(op.IntAttr("batch_dim") >= 0 && op.IntAttr("seq_dim") >= 0, "axes must not be negative");
  const int batch_axis = NormalizeAxis(op.IntAttr("batch_dim"), x.rank());
  const int time_axis = NormalizeAxis(op.IntAttr("seq_dim"), x.rank());
  Require(batch_axis != time_axis, "batch_dim and seq_dim must differ");
  Require(lengths.size() == x.dim(batch_axis), "there are ", lengths.size(), " lengths for ",
          x.dim(batch_axis), " sequences");
  CheckInRange(lengths, x.dim(time_axis) + 1, "seq_lengths");
  if (x.size() == 0) return x;

  const Shape grid = {x.dim(batch_axis), x.dim(time_axis)};
  const Value time = Iota(op.function(), {lengths.dtype(), grid}, 1);
  const Value length = AlongAxis(lengths, grid, 0);
  const Value source = Select(Lt(time, length), length - 1 - time, time);
  const int moved_time_axis = time_axis < batch_axis ? time_axis + 1 : time_axis;
  return MoveAxis(Gather(MoveAxis(x, batch_axis, 0), source, moved_time_axis, 1), 0, batch_axis);
}

Value LowerRoll(OpContext& op) {
  Value x = op.InputOfMinRank(0, 1);
  Require(op.input(1).rank() <= 1, "shift must be a scalar or a vector");
  RequireSameShape(op.input(1), op.input(2));
  const Extents shifts = op.FlatIntsInput(1);
  const Dims axes = op.FlatIntsInput(2);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = NormalizeAxis(axes[i], x.rank());
    const Extent extent = x.dim(axis);
    const Extent shift = extent == 0 ? Extent(0) : (shifts[i] % extent + extent) % extent;
    if (shift == 0) continue;
    const Values pieces = SplitInto(x, axis, {extent - shift, shift});
    x = Concat(std::array{pieces[1], pieces[0]}, axis);
  }
  return x;
}

Value LowerPad(OpContext& op) {
  const Value x = op.input(0);
  const auto [low, high] = PaddingsInput(op, 1, x.rank());
  return Pad(x, op.num_inputs() > 2 ? Term(op.scalar(2)) : Term(0), low, high);
}

// How far from the edge a mirror image starts.
int MirrorGap(const OpContext& op) { return op.StringAttr("mode") == "REFLECT" ? 1 : 0; }

void RequireMirrorFits(Extent low, Extent high, Extent extent, int gap) {
  Require(Greatest(low, high) <= extent - gap, "the paddings ", low, " and ", high,
          " are too large to mirror an extent of ", extent);
}

Value LowerMirrorPad(OpContext& op) {
  Value x = op.input(0);
  const auto [low, high] = PaddingsInput(op, 1, x.rank());
  const int gap = MirrorGap(op);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extent extent = x.dim(axis);
    RequireMirrorFits(low[axis], high[axis], extent, gap);
    Values pieces;
    if (low[axis] > 0) pieces.push_back(SliceAxis(x, axis, low[axis] - 1 + gap, low[axis], -1));
    pieces.push_back(x);
    if (high[axis] > 0) pieces.push_back(SliceAxis(x, axis, extent - 1 - gap, high[axis], -1));
    x = Concat(pieces, axis);
  }
  return x;
}

// The inside of `x` along `axis`, with each border added to what it mirrors.
Value FoldBorders(Value x, int axis, Extent low, Extent high, int gap) {
  constexpr int64_t kLeastToCut = 1 << 15;
  const Extent extent = x.dim(axis) - low - high;
  const auto stretch = [&](Extent start, Extent size, bool meets_low, bool meets_high) {
    Value sum = SliceAxis(x, axis, low + start, size);
    const auto add = [&](Extent last, Extent count, Extent place) {
      const Value mirrored = SliceAxis(x, axis, last, count, -1);
      sum = sum + PadAxis(mirrored, 0, axis, place - start, start + size - place - count);
    };
    if (meets_low && low > 0) add(low - 1, low, gap);
    if (meets_high && high > 0) add(x.dim(axis) - 1, high, extent - high - gap);
    return sum;
  };
  const Extent middle = extent - low - high - (2 * gap);
  if (x.size() < kLeastToCut || 2 * middle < extent) return stretch(0, extent, true, true);
  // Most of it is then a plain copy.
  return Concat(
      std::array{stretch(0, low + gap, true, false), stretch(low + gap, middle, false, false),
                 stretch(extent - high - gap, high + gap, false, true)},
      axis);
}

Value LowerMirrorPadGrad(OpContext& op) {
  Value x = op.input(0);
  const auto [low, high] = PaddingsInput(op, 1, x.rank());
  const int gap = MirrorGap(op);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extent extent = x.dim(axis) - AddExtents(low[axis], high[axis]);
    RequireMirrorFits(low[axis], high[axis], extent, gap);
    if (low[axis] + high[axis] > 0) x = FoldBorders(x, axis, low[axis], high[axis], gap);
  }
  return x;
}

}  // namespace

void AddLayoutOps(OpTable& table) {
  const auto add = [&](const char* signature, auto* lower) {
    table.Add(signature, lower).Linear();
  };
  add("Transpose(x: T, const perm: Tperm) -> (y: T) {T: type, Tperm: index = i32}", LowerTranspose);
  add("ConjugateTranspose(x: T, const perm: Tperm) -> (y: T) {T: type, Tperm: index = i32}",
      LowerConjugateTranspose);
  add("Concat(const concat_dim: i32, values: N * T) -> (output: T) {N: int, T: type}", LowerConcat);
  add("ConcatV2(values: N * T, const axis: Tidx) -> (output: T) "
      "{N: int, T: type, Tidx: index = i32}",
      LowerConcatV2);
  add("Pack(values: N * T) -> (output: T) {N: int, T: type, axis: int = 0}", LowerPack);
  add("Unpack(value: T) -> (output: num * T) {num: int, T: type, axis: int = 0}", LowerUnpack);
  add("Split(const split_dim: i32, value: T) -> (output: num_split * T) {num_split: int, T: type}",
      LowerSplit);
  add("SplitV(value: T, const size_splits: Tlen, const split_dim: i32) -> (output: num_split * T) "
      "{num_split: int, T: type, Tlen: index|i8 = i64}",
      LowerSplitV);
  add("BroadcastTo(input: T, const shape: Tidx) -> (output: T) {T: type, Tidx: index = i32}",
      LowerBroadcastTo);
  add("Tile(input: T, const multiples: Tmultiples) -> (output: T) "
      "{T: type, Tmultiples: index = i32}",
      LowerTile);
  add("Reverse(tensor: T, const dims: bool) -> (output: T) {T: type}", LowerReverse);
  add("ReverseV2(tensor: T, const axis: Tidx) -> (output: T) {Tidx: index = i32, T: type}",
      LowerReverseV2);
  add("ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T) "
      "{seq_dim: int, batch_dim: int = 0, T: type, Tlen: index = i64}",
      LowerReverseSequence);
  add("Roll(input: T, const shift: Tshift, const axis: Taxis) -> (output: T) "
      "{T: type, Tshift: index, Taxis: index}",
      LowerRoll);
  add("Pad(input: T, const paddings: Tpaddings) -> (output: T) {T: type, Tpaddings: index = i32}",
      LowerPad);
  add("PadV2(input: T, const paddings: Tpaddings, constant_values: T) -> (output: T) "
      "{T: type, Tpaddings: index = i32}",
      LowerPad);
  add("MirrorPad(input: T, const paddings: Tpaddings) -> (output: T) "
      "{T: type, Tpaddings: index = i32, mode: 'REFLECT'|'SYMMETRIC'}",
      LowerMirrorPad);
  add("MirrorPadGrad(input: T, const paddings: Tpaddings) -> (output: T) "
      "{T: numeric, Tpaddings: index = i32, mode: 'REFLECT'|'SYMMETRIC'}",
      LowerMirrorPadGrad);
}

}  // namespace frit::ops
