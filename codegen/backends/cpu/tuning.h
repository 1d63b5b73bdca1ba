#pragma once

#include <algorithm>
#include <cstdint>

#include "codegen/ir/extent.h"
#include "codegen/target/target.h"

// What the CPU's layouts, schedules and emitters agree on. Only these choices depend on the
// instruction set.
namespace frit::cpu {

inline constexpr int64_t kMemoryBytesPerCycle = 16;

// About what the last level of cache keeps for a kernel.
inline constexpr int64_t kLargestCachedBytes = 24 << 20;

// A loop this short becomes one vector of exactly its length.
inline constexpr int64_t kMaxFixedLanes = 16;

// A row keeps values for its later stages on the stack, so there are limits.
inline constexpr int kMaxSavedRowLength = 8192;
inline constexpr int kMaxSavedValues = 4;
inline constexpr int kSaveAboveCost = 4;

// The most columns whose sums a sweep down the rows keeps on the stack.
inline constexpr int kMaxStripColumns = 1024;

inline constexpr int kTransposedBand = 16;
// The same where whole tiles are turned. Any vector's lanes divide it.
inline constexpr int kTurnedBand = 64;

// A convolution's padding is read from a block of zeros, which must cover all input channels.
inline constexpr int64_t kZeroBytes = 16384;

inline int NativeLanes(const Target& target, int element_bytes) {
  return std::max(1, target.vector_bytes / element_bytes);
}

// The lanes that a choice may go by if it decides the order of a sum. A portable order suits the
// widest vectors, and narrower targets take several at a time.
inline int OrderingLanes(const Target& target, int element_bytes) {
  constexpr int kWidestVectorBytes = 64;
  return target.sums_portably ? kWidestVectorBytes / element_bytes
                              : NativeLanes(target, element_bytes);
}

// The width of a product's tile, and of the panels that its right operand is packed in. It does not
// depend on the number of rows, so that every batch size shares one packed copy.
inline int PanelColumns(const Target& target, DType dtype, Extent columns) {
  const int lanes = NativeLanes(target, ByteWidth(dtype));
  if (columns <= lanes) return lanes;
  if (target.vector_registers >= 32 && columns % (4 * lanes) == 0) return 4 * lanes;
  return columns == 3 * lanes ? 3 * lanes : 2 * lanes;
}

// The same for weights, whose columns do not change and may so have a width that wastes fewer.
inline int WeightPanelColumns(const Target& target, DType dtype, Extent columns) {
  const int lanes = NativeLanes(target, ByteWidth(dtype));
  int best = PanelColumns(target, dtype, columns);
  if (target.vector_registers < 32) return best;
  for (const int vectors : {4, 3, 5}) {
    if (RoundUp(columns, vectors * lanes) < RoundUp(columns, best)) best = vectors * lanes;
  }
  return best;
}

// So few columns would leave lanes idle, or take a load for each multiplication, unless each has
// two lanes and takes two terms at a step. This is the width of their panel then, and otherwise 0.
inline int PairedPanelColumns(const Target& target, DType lhs, DType rhs, Extent columns) {
  constexpr int kPairsPerVector = 8;
  if (target.vector_bytes != 64 || target.sums_portably || lhs != DType::kFloat32 || rhs != lhs)
    return 0;
  for (const int vectors : {1, 2, 3}) {
    if (columns <= vectors * kPairsPerVector) return vectors * kPairsPerVector;
  }
  return 0;
}

// Whether L2 holds the right operands of a whole batch of products beside a stripe of their rows.
inline bool SuitsStripes(Extent right_bytes, const Target& target) {
  return 8 * right_bytes <= 5 * target.l2_bytes;
}

// As many as leave registers for one row of the panel, one broadcast, and the multiplier's
// `scratch`. Each row also takes a general register for its address.
inline int MaxTileRows(const Target& target, int vectors_per_row, int scratch) {
  const int free = target.vector_registers - vectors_per_row - 1 - scratch;
  return std::min(free / vectors_per_row, vectors_per_row == 1 ? 8 : 7);
}

}  // namespace frit::cpu
