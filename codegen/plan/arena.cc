#include "codegen/plan/arena.h"

#include <algorithm>
#include <vector>

#include "runtime/tensor/buffer.h"
#include "runtime/tensor/shape.h"

namespace frit {

int64_t PlaceInArena(std::span<ArenaBlock> blocks) {
  std::vector<ArenaBlock*> by_size;
  for (ArenaBlock& block : blocks) by_size.push_back(&block);
  std::ranges::sort(by_size, {}, [](ArenaBlock* block) { return std::pair(-block->bytes, block); });

  std::vector<const ArenaBlock*> placed;  // By offset.
  int64_t size = 0;
  for (ArenaBlock* block : by_size) {
    int64_t free_from = 0;
    int64_t tightest = INT64_MAX;
    for (const ArenaBlock* other : placed) {
      if (other->last_wave < block->first_wave || other->first_wave > block->last_wave) continue;
      const int64_t gap = other->offset - free_from;
      if (gap >= block->bytes && gap < tightest) {
        tightest = gap;
        block->offset = free_from;
      }
      free_from = std::max(free_from, RoundUp(other->offset + other->bytes, kBufferAlignment));
    }
    if (tightest == INT64_MAX) block->offset = free_from;
    size = std::max(size, block->offset + block->bytes);
    placed.insert(std::ranges::upper_bound(placed, block->offset, {}, &ArenaBlock::offset), block);
  }
  return size;
}

}  // namespace frit
