#include "codegen/backends/gpu/sorts.h"

#include <array>

#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/expand_sorts.h"

namespace frit::gpu {
namespace {

using ir::Opcode;
using ir::Value;

// With more, a round of selection would not shorten the row enough.
constexpr int64_t kMostSelected = kLongestBlockSort / 4;

Value AllOnes(Value like) {
  return Constant(like.function(), ir::IdentityOf(Opcode::kMin, DType::kUInt64));
}

// Each row has two ordered halves. For each place, a binary search finds how many of the elements
// before it come from the first half.
Value MergeHalves(Value x) {
  const Extent half = x.dim(1) / 2;
  const Value place = Iota(x.function(), {DType::kInt32, x.shape()}, 1);
  const auto at = [&](Value position) { return Gather(x, position, 1, 1); };
  const Value most = Min(place, half);
  const Value end = place + half;
  int64_t step = 1;
  while (2 * step <= half) step *= 2;
  Value taken = FullLike(place, 0);
  for (; step > 0; step /= 2) {
    const Value more = taken + Extent(step);
    const Value rival = end - more;
    const Value goes_first = Ge(rival, 2 * half) | Le(at(more - 1), at(rival));
    taken = Select(Le(more, most) & goes_first, more, taken);
  }
  const Value rival = end - taken;
  return Copy(Min(Select(Lt(taken, half), at(taken), AllOnes(x)),
                  Select(Lt(rival, 2 * half), at(rival), AllOnes(x))));
}

// A stable sort of one row by its `digits`, which are below `base`. A block orders each run, and
// the counts of each digit in each run say where its elements go from there.
Value SortByDigit(Value row, Value digits, Extent base) {
  ir::Function& function = row.function();
  const Value sorted = SortRuns(WithPositions(digits), kLongestBlockSort, kLongestBlockSort);
  const Extent runs = sorted.dim(0);
  const Value own = Convert(sorted >> 32, DType::kInt32);
  const auto position = [&](int axis) { return Iota(function, own.type(), axis); };
  const auto unless_filler = [&](Value index) { return Flatten(Select(Ge(own, 0), index, -1)); };
  const auto zeros = [&](DType dtype, Extent size) {
    return Broadcast(Scalar(function, dtype, 0), {size}, {});
  };
  const auto sum_before = [](Value x) { return Scan(Opcode::kAdd, x, x.rank() - 1) - x; };

  const Value cells = unless_filler(own + position(0) * base);
  const Value counts =
      Reshape(Scatter(zeros(DType::kInt32, runs * base), cells, FullLike(cells, 1), Opcode::kAdd),
              {runs, base});
  const Value starts = Reshape(sum_before(Flatten(Transpose(counts, {1, 0}))), {base, runs});
  const Value shifts = Transpose(starts, {1, 0}) - sum_before(counts);
  const Value places = unless_filler(Gather(shifts, own, 1, 1) + position(1));
  const Value moved = Gather(Flatten(row), Flatten(Convert(sorted, DType::kInt32)), 0);
  // Each place is written once, and adding to zero is the atomic way to write.
  return Reshape(Scatter(zeros(row.dtype(), row.size()), places, moved, Opcode::kAdd), row.shape());
}

Value SelectSmallest(Value tagged, Extent count) {
  const Extent rows = tagged.dim(0);
  while (tagged.dim(1) > kLongestBlockSort) {
    // Shorter runs keep more of the device busy, if they cost no further round.
    const bool is_last = CeilDiv(tagged.dim(1), kLongestBlockSort / 2) * count <= kLongestBlockSort;
    tagged = SortRuns(tagged, is_last ? kLongestBlockSort / 2 : kLongestBlockSort, count);
    tagged = Reshape(tagged, {rows, tagged.size() / rows});
  }
  return SortRuns(tagged, tagged.dim(1), count);
}

}  // namespace

Value SortRuns(Value tagged, Extent length, Extent kept) {
  tagged = PadAxis(tagged, AllOnes(tagged), 1, 0, RoundUp(tagged.dim(1), length) - tagged.dim(1));
  const Extent runs = tagged.size() / length;
  return Emit(tagged.function(), Opcode::kSortRows, {DType::kUInt64, {runs, kept}},
              std::array{Reshape(tagged, {runs, length})});
}

Value SortTagged(Value tagged) {
  const Extent rows = tagged.dim(0);
  const Extent length = tagged.dim(1);
  if (length == 1) return tagged;
  int64_t runs = 1;
  while (length > runs * kLongestBlockSort) runs *= 2;
  const Extent run = CeilDiv(length, runs);
  Value x = SortRuns(PadAxis(tagged, AllOnes(tagged), 1, 0, runs * run - length), run, run);
  for (; runs > 1; runs /= 2) x = MergeHalves(Reshape(x, {x.dim(0) / 2, 2 * x.dim(1)}));
  return SliceAxis(Reshape(x, {rows, x.dim(1)}), 1, 0, length);
}

Value SortByDigits(Value tagged, Extent bound) {
  constexpr int kDigitBits = 11;
  constexpr int64_t kBase = 1 << kDigitBits;
  for (int shift = 0; bound >= (int64_t{1} << shift); shift += kDigitBits) {
    const Value digits = Convert(tagged >> Extent(32 + shift), DType::kUInt32) & Extent(kBase - 1);
    tagged = SortByDigit(tagged, digits, kBase);
  }
  return tagged;
}

bool SortInBlocks(ir::Function& function) {
  const auto sort = [](Value keys) {
    return Convert(SortTagged(WithPositions(keys)), DType::kInt32);
  };
  return ExpandSortsWith(sort, /*longest_counted=*/0, function);
}

bool SelectInBlocks(ir::Function& function) {
  const auto applies = [](const ir::Instruction& op) {
    return op.opcode == Opcode::kLargest && op.type.size() > 0 && op.type.shape.back() > 1 &&
           op.type.shape.back() <= kMostSelected && ByteWidth(op.operand(0).type.dtype) <= 4;
  };
  return RewriteWhere(
      function, applies,
      [](ir::Function&, const ir::Instruction& old, std::span<const Value> operands) {
        const Value keys = Not(OrderedKeys(RankedValues(operands[0])));
        const Value tagged =
            WithPositions(Reshape(keys, {keys.size() / keys.dim(-1), keys.dim(-1)}));
        return Reshape(Convert(SelectSmallest(tagged, old.type.shape.back()), DType::kInt32),
                       old.type.shape);
      });
}

}  // namespace frit::gpu
