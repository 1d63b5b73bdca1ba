#include "codegen/passes/expand_sorts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/composites/arrays.h"
#include "codegen/composites/selection.h"
#include "codegen/ir/rewrite.h"

// Every value here is [rows, n], and is sorted along its last axis.
namespace frit::ir {
namespace {

// Up to here, n comparisons for each element cost less than the network's stages.
constexpr int64_t kLongestCountedRun = 256;
constexpr int kPositionBits = 31;

Value Integer(Value like, Extent number) {
  return IntegerScalar(like.function(), like.dtype(), number);
}

Value Positions(Value like, DType dtype, int axis) {
  return Iota(like.function(), {dtype, like.shape()}, axis);
}

// How many elements of its row come before each. Without `breaks_ties`, equal ones share a place.
Value CountPlaces(Value keys, bool breaks_ties) {
  const Shape pairs = {keys.dim(0), keys.dim(1), keys.dim(1)};
  const Value own = Broadcast(keys, pairs, {0, 1});
  const Value other = Broadcast(keys, pairs, {0, 2});
  Value precedes = Lt(other, own);
  if (breaks_ties) {
    const Value own_position = Positions(own, DType::kInt32, 1);
    const Value is_earlier = Lt(Positions(own, DType::kInt32, 2), own_position);
    precedes = precedes | (Eq(other, own) & is_earlier);
  }
  return Convert(ReduceSum(Convert(precedes, keys.dtype()), {2}), DType::kInt32);
}

Value SortByCounting(Value keys) {
  // Wide comparisons cost more, so ties are broken by a second count, of narrow numbers.
  const bool is_wide = ByteWidth(keys.dtype()) > 4;
  Value places = CountPlaces(keys, /*breaks_ties=*/!is_wide);
  if (is_wide) {
    places = CountPlaces(Copy((places * keys.dim(1)) + Positions(keys, DType::kInt32, 1)),
                         /*breaks_ties=*/false);
  }
  const Value row_starts = Positions(keys, DType::kInt64, 0) * keys.dim(1);
  const Value targets = Reshape(row_starts + Convert(places, DType::kInt64), {keys.size()});
  const Value sources = Reshape(Positions(keys, DType::kInt32, 1), {keys.size()});
  return Reshape(Scatter(FullLike(sources, 0), targets, sources, Opcode::kCopy), keys.shape());
}

// Sees `x` as [outer, span, inner], and orders each element against its mirror image along the
// span, so that the smaller of the two is at the even position.
Value CompareAndExchange(Value x, Extent span, Extent inner) {
  const Value view = Reshape(x, {x.size() / (span * inner), span, inner});
  const Value mirror = Reverse(view, {1});
  const Value is_even = Eq(Positions(view, DType::kInt64, 1) & 1, 0.0);
  const Value smaller = Min(view, mirror);
  // Without the copy, a kernel could take in many stages, and each doubles the loads.
  return Reshape(Copy(Select(is_even, smaller, Max(view, mirror))), x.shape());
}

// For keys of at most 32 bits. The network numbers its wires with their bits reversed, so that its
// most frequent exchanges, those between neighbours, are between long contiguous runs.
Value SortByNetwork(Value keys) {
  const Extent length = keys.dim(1);
  int bits = 0;
  while ((int64_t{1} << bits) < length) ++bits;
  const Extent wires = int64_t{1} << bits;
  Value x = Convert(keys, DType::kInt64) << kPositionBits;
  x = x | Positions(x, DType::kInt64, 1);
  x = Pad(x, Integer(x, INT64_MAX), {0, 0}, {0, wires - length});
  for (int merged = 1; merged <= bits; ++merged) {
    x = CompareAndExchange(x, int64_t{1} << merged, wires >> merged);
    for (int bit = merged - 1; bit >= 1; --bit) x = CompareAndExchange(x, 2, wires >> bit);
  }
  const Value place = Iota(x.function(), {DType::kInt64, {length}}, 0);
  Value wire = FullLike(place, 0);
  for (int bit = 0; bit < bits; ++bit) {
    const Value digit = (place >> bit) & 1;
    wire = (wire << 1) | digit;
  }
  return Convert(Gather(x, wire, 1) & INT32_MAX, DType::kInt32);
}

// For keys of at most 32 bits. Each step rotates the next byte of the key to the lowest place.
Value SortByBytes(Value keys) {
  const Value word = Bitcast(keys, DType::kUInt32);
  Value x = Convert(IsSignedInteger(keys.dtype()) ? word ^ 0x1p31 : word, DType::kUInt64);
  x = Copy(x | (Positions(x, DType::kUInt64, 1) << 32));
  for (int byte = 0; byte < 4; ++byte) {
    x = Emit(Opcode::kSortByByte, std::array{byte == 0 ? x : (x >> 8) | (x << 56)});
  }
  return Convert(x >> 8, DType::kInt32);
}

Value Sort(Value keys, LongSort sort, int64_t longest_counted) {
  if (keys.dim(1) <= longest_counted) return SortByCounting(keys);
  if (ByteWidth(keys.dtype()) <= 4) return sort(keys);
  // By the low halves and then by the high ones, which works because the sort is stable.
  const Value by_low = sort(Convert(keys, DType::kUInt32));
  const DType half = IsSignedInteger(keys.dtype()) ? DType::kInt32 : DType::kUInt32;
  return Gather(by_low, sort(Convert(Gather(keys >> 32, by_low, 1, 1), half)), 1, 1);
}

}  // namespace

// Both zeros are equal, and NaN is last.
Value OrderedKeys(Value x) {
  if (!IsFloat(x.dtype())) return ByteWidth(x.dtype()) < 4 ? Convert(x, DType::kInt32) : x;
  x = Convert(x, AccumulatorType(x.dtype()));
  const Value magnitude =
      Bitcast(Abs(x), x.dtype() == DType::kFloat64 ? DType::kInt64 : DType::kInt32);
  const Value last = Constant(x.function(), IdentityOf(Opcode::kMin, magnitude.dtype()));
  const Value otherwise = Select(Eq(x, 0.0), 0.0, last);
  const Value unless_negative = Select(Gt(x, 0.0), magnitude, otherwise);
  return Select(Lt(x, 0.0), -magnitude, unless_negative);
}

Value WithPositions(Value keys) {
  const Value word = Bitcast(keys, DType::kUInt32);
  const Value high = Convert(IsSignedInteger(keys.dtype()) ? word ^ 0x1p31 : word, DType::kUInt64);
  return (high << 32) | Iota(keys.function(), high.type(), 1);
}

Value RankedValues(Value x) {
  return IsFloat(x.dtype()) ? Select(IsNan(x), -INFINITY, Widen(x)) : x;
}

bool ExpandSortsWith(LongSort sort, int64_t longest_counted, Function& function) {
  const auto applies = [](const Instruction& op) {
    return op.opcode == Opcode::kArgSort && op.type.size() > 0;
  };
  return RewriteWhere(
      function, applies, [&](Function&, const Instruction& old, std::span<const Value> operands) {
        Dims axis_last = AxisRange(0, old.type.rank());
        std::swap(axis_last[old.attrs<AxisAttrs>().axis], axis_last.back());
        const Value keys = Transpose(OrderedKeys(operands[0]), axis_last);
        const Value order =
            Sort(Reshape(keys, {keys.size() / keys.dim(-1), keys.dim(-1)}), sort, longest_counted);
        return Transpose(Reshape(order, keys.shape()), axis_last);
      });
}

bool ExpandSorts(Function& function) {
  return ExpandSortsWith(SortByNetwork, kLongestCountedRun, function);
}

bool ExpandSortsByBytes(Function& function) {
  return ExpandSortsWith(SortByBytes, kLongestCountedRun, function);
}

bool ExpandSelections(Function& function) {
  return RewriteWhere(
      function,
      [](const Instruction& op) { return op.opcode == Opcode::kLargest && op.type.size() > 0; },
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        return Convert(PositionsOfLargest(RankedValues(operands[0]), old.type.shape.back()),
                       DType::kInt32);
      });
}

}  // namespace frit::ir
