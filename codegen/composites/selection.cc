#include "codegen/composites/selection.h"

#include <algorithm>

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

// One at a time.
Value SelectLargest(Value x, int64_t k) {
  const int axis = x.rank() - 1;
  const Value least = Constant(x.function(), IdentityOf(Opcode::kMax, x.dtype()));
  const Value position = Coordinates(x.function(), x.shape(), axis);
  Value remains = Full(x.function(), DType::kBool, x.shape(), 1);
  std::vector<Value> chosen;
  while (std::ssize(chosen) < k) {
    const Value largest = ReduceMax(Select(remains, x, least), {axis}, kKeepDims);
    const Value ties = Select(remains & Eq(x, largest), position, x.dim(axis));
    chosen.push_back(Reduce(Opcode::kMin, ties, {axis}, kKeepDims));
    remains = Lt(x, largest) | (Eq(x, largest) & Gt(position, chosen.back()));
  }
  return Concat(chosen, axis);
}

// A shorter row is not worth cutting into blocks, nor one that has fewer for each that is chosen.
constexpr int64_t kLeastBlockedRow = 256;
constexpr int64_t kLeastElementsPerChosen = 16;

// Sorting a short row costs the square of its length. Up to this k, it costs less to halve the row
// and then sort 2k candidates.
constexpr int64_t kMostHalved = 100;
constexpr int64_t kLeastHalvedPerChosen = 4;
constexpr int64_t kLeastHalvedRow = 128;

Value Sorted(Value x) {
  const int axis = x.rank() - 1;
  return Gather(x, ArgSort(x, axis), axis, axis);
}

constexpr Selector kByFormulas{PositionsOfLargest, Sorted};

}  // namespace

int64_t BalancedBlock(Extent length, int64_t k) {
  constexpr int64_t kLongestBlock = 256;
  int64_t block = 4;
  while (block < kLongestBlock && 2 * block * block * k <= length) block *= 2;
  return block;
}

Value SelectByBlocks(Value x, int64_t k, int64_t block, const Selector& selector) {
  const int axis = x.rank() - 1;
  const Extent length = x.dim(axis);
  const Shape rows = SubDims(x.shape(), 0, axis);
  const Value least = Constant(x.function(), IdentityOf(Opcode::kMax, x.dtype()));
  x = PadAxis(x, least, axis, 0, RoundUp(length, block) - length);
  x = Reshape(x, JoinDims({rows, {CeilDiv(length, block), block}}));
  const Value chosen = selector.sort(selector.select(ReduceMax(x, {axis + 1}), k));
  const Value candidates = Reshape(Gather(x, chosen, axis, axis), JoinDims({rows, {k * block}}));
  const Value best = selector.select(Copy(candidates), k);
  const DType index = IndexTypeFor(length);
  const Value first =
      Convert(Gather(chosen, best / Extent(block), axis, axis), index) * Extent(block);
  return first + Convert(best % Extent(block), index);
}

Value PositionsOfLargest(Value x, int64_t k) {
  const int axis = x.rank() - 1;
  const Extent length = x.dim(axis);
  if (k > kMostSelectedInPasses && k <= kMostHalved &&
      length >= std::max(kLeastHalvedRow, kLeastHalvedPerChosen * k) &&
      length < 8 * kLeastHalvedPerChosen * k) {
    return SelectByBlocks(x, k, 2, kByFormulas);
  }
  if (k > 1 && length > kLeastBlockedRow && length / k >= kLeastElementsPerChosen)
    return SelectByBlocks(x, k, BalancedBlock(length, k), kByFormulas);
  if (k <= kMostSelectedInPasses) return SelectLargest(x, k);
  return SliceAxis(ArgSort(IsFloat(x.dtype()) ? -x : Not(x), axis), axis, 0, k);
}

}  // namespace frit::ir
