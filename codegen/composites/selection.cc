#include "codegen/composites/selection.h"

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

// Up to this k, a pass for each of the k largest costs less than sorting.
constexpr int64_t kMostSelections = 8;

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

// This leaves about as many blocks as candidates.
int64_t BalancedBlock(Extent length, int64_t k) {
  constexpr int64_t kLongestBlock = 256;
  int64_t block = 4;
  while (block < kLongestBlock && 2 * block * block * k <= length) block *= 2;
  return block;
}

// The k largest elements lie in the k blocks whose own largest are largest.
Value SelectByBlocks(Value x, int64_t k, int64_t block) {
  const int axis = x.rank() - 1;
  const Extent length = x.dim(axis);
  const Shape rows = SubDims(x.shape(), 0, axis);
  const Value least = Constant(x.function(), IdentityOf(Opcode::kMax, x.dtype()));
  x = PadAxis(x, least, axis, 0, RoundUp(length, block) - length);
  x = Reshape(x, JoinDims({rows, {CeilDiv(length, block), block}}));
  Value chosen = PositionsOfLargest(ReduceMax(x, {axis + 1}), k);
  // In their own order, so that ties among the candidates go as they would in the row.
  chosen = Gather(chosen, ArgSort(chosen, axis), axis, axis);
  const Value candidates = Reshape(Gather(x, chosen, axis, axis), JoinDims({rows, {k * block}}));
  const Value best = PositionsOfLargest(Copy(candidates), k);
  const DType index = IndexTypeFor(length);
  const Value first =
      Convert(Gather(chosen, best / Extent(block), axis, axis), index) * Extent(block);
  return first + Convert(best % Extent(block), index);
}

}  // namespace

Value PositionsOfLargest(Value x, int64_t k) {
  const int axis = x.rank() - 1;
  const Extent length = x.dim(axis);
  if (k > kMostSelections && k <= kMostHalved && length >= kLeastHalvedPerChosen * k &&
      length < 8 * kLeastHalvedPerChosen * k) {
    return SelectByBlocks(x, k, 2);
  }
  if (k > 1 && length > kLeastBlockedRow && length / k >= kLeastElementsPerChosen)
    return SelectByBlocks(x, k, BalancedBlock(length, k));
  if (k <= kMostSelections) return SelectLargest(x, k);
  return SliceAxis(ArgSort(IsFloat(x.dtype()) ? -x : Not(x), axis), axis, 0, k);
}

}  // namespace frit::ir
