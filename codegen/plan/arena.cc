#include "codegen/plan/arena.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "runtime/tensor/buffer.h"
#include "runtime/tensor/shape.h"

namespace frit {
namespace {

// Placing the largest first packs best, but takes quadratic time.
constexpr size_t kMaxBlocksToPlaceBySize = 4096;

// An allocator with best fit, over memory that has no end.
class Gaps {
 public:
  Gaps() { Add(0, INT64_MAX); }

  int64_t Take(int64_t bytes) {
    const auto [size, offset] = *by_size_.lower_bound({bytes, 0});
    Remove(by_offset_.find(offset));
    if (size > bytes) Add(offset + bytes, size - bytes);
    return offset;
  }

  void Give(int64_t offset, int64_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end())
      bytes += Remove(next);
    if (const auto after = by_offset_.lower_bound(offset); after != by_offset_.begin()) {
      if (const auto previous = std::prev(after); previous->first + previous->second == offset) {
        offset = previous->first;
        bytes += Remove(previous);
      }
    }
    Add(offset, bytes);
  }

 private:
  void Add(int64_t offset, int64_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.emplace(bytes, offset);
  }
  int64_t Remove(std::map<int64_t, int64_t>::iterator gap) {
    const auto [offset, bytes] = *gap;
    by_size_.erase({bytes, offset});
    by_offset_.erase(gap);
    return bytes;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

int64_t PlaceByTime(std::span<ArenaBlock> blocks) {
  const auto room = [](const ArenaBlock& b) {
    return RoundUp(std::max<int64_t>(b.bytes, 1), kBufferAlignment);
  };
  std::multimap<int, ArenaBlock*> by_start;
  for (ArenaBlock& block : blocks) by_start.emplace(block.first_wave, &block);
  std::multimap<int, const ArenaBlock*> live;  // By last wave.
  Gaps gaps;
  int64_t size = 0;
  for (const auto& [wave, block] : by_start) {
    for (; !live.empty() && live.begin()->first < wave; live.erase(live.begin())) {
      gaps.Give(live.begin()->second->offset, room(*live.begin()->second));
    }
    block->offset = gaps.Take(room(*block));
    size = std::max(size, block->offset + block->bytes);
    live.emplace(block->last_wave, block);
  }
  return size;
}

}  // namespace

int64_t PlaceInArena(std::span<ArenaBlock> blocks) {
  if (blocks.size() > kMaxBlocksToPlaceBySize) return PlaceByTime(blocks);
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
