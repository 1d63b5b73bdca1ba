#include "runtime/tensor/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "runtime/base/cgroup.h"
#include "runtime/base/status.h"
#include "runtime/tensor/run_memory.h"
#include "runtime/tensor/shape.h"

namespace frit {
namespace {

// Below this, malloc recycles memory well by itself.
constexpr int64_t kSmallestPooledBytes = int64_t{64} << 10;
constexpr int64_t kMaxPooledBytes = int64_t{512} << 20;
// A block this many times too large still serves: touching fresh pages is slow, and a model whose
// shapes vary would otherwise keep a block of every size.
constexpr int64_t kMaxSlack = 2;
// Free blocks may take the memory this far beyond the most that was ever in use at once.
constexpr int64_t kSpareBytes = int64_t{48} << 20;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;

// A small buffer and its contents in one allocation.
class InlineBuffer final : public Buffer {
 public:
  static Buffer* Create(int64_t bytes, MemoryCharge charge) {
    void* memory = std::malloc(sizeof(InlineBuffer) + kBufferAlignment + bytes);
    if (memory == nullptr) return nullptr;
    char* after = static_cast<char*>(memory) + sizeof(InlineBuffer);
    const uintptr_t padding = -reinterpret_cast<uintptr_t>(after) % kBufferAlignment;
    return new (memory) InlineBuffer(after + padding, bytes, std::move(charge));
  }
  static void* operator new(size_t /*size*/, void* memory) { return memory; }
  static void operator delete(void* memory) { std::free(memory); }

 private:
  InlineBuffer(void* data, int64_t bytes, MemoryCharge charge)
      : Buffer(data, bytes), charge_(std::move(charge)) {}

  MemoryCharge charge_;
};

struct Block {
  void* memory;
  int64_t capacity;
};

// Freed blocks, oldest first.
class BlockPool {
 public:
  static BlockPool& Get() {
    static auto* const kPool = new BlockPool;  // Buffers may outlive static destructors.
    return *kPool;
  }

  // The block's memory is null if there is none to be had.
  Block Take(int64_t bytes, Lifetime lifetime) {
    // Eight size classes per doubling waste at most an eighth.
    const auto granule = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
    const int64_t capacity = RoundUp(bytes, granule);
    {
      const std::scoped_lock lock(mutex_);
      // The smallest that fits, and of those the newest, which is the likeliest to be in cache.
      const auto found = std::ranges::min_element(free_.rbegin(), free_.rend(), {}, [&](Block b) {
        return b.capacity < capacity ? INT64_MAX : b.capacity;
      });
      if (found != free_.rend() && found->capacity >= capacity &&
          (found->capacity / kMaxSlack <= capacity || lifetime == Lifetime::kOneLaunch)) {
        const Block block = *found;
        free_.erase(std::next(found).base());
        pooled_bytes_ -= block.capacity;
        CountInUse(block.capacity);
        return block;
      }
      const int64_t needed = used_bytes_ + capacity;
      const int64_t peak = std::max(peak_bytes_, needed);
      ShrinkTo(peak + (peak / 8) + kSpareBytes - needed);
    }
    // The system would grant it, and kill the process once it was used.
    if (capacity > kMaxPooledBytes && bytes > OwnCgroupLimits().memory_bytes) return {};
    const bool huge = capacity >= kHugePageBytes;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge ? kHugePageBytes : kBufferAlignment, capacity) != 0) return {};
    // A huge page that is only partly used would still count whole.
    if (huge) madvise(memory, bytes - (bytes % kHugePageBytes), MADV_HUGEPAGE);
    const std::scoped_lock lock(mutex_);
    CountInUse(capacity);
    return {memory, capacity};
  }

  void Give(Block block) {
    const std::scoped_lock lock(mutex_);
    free_.push_back(block);
    pooled_bytes_ += block.capacity;
    used_bytes_ -= block.capacity;
    ShrinkTo(kMaxPooledBytes);
  }

 private:
  void CountInUse(int64_t bytes) {
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  }

  void ShrinkTo(int64_t bytes) {
    while (pooled_bytes_ > bytes) {
      pooled_bytes_ -= free_.front().capacity;
      std::free(free_.front().memory);
      free_.erase(free_.begin());
    }
  }

  // Destructors give blocks back, and so must find room.
  BlockPool() { free_.reserve((kMaxPooledBytes / kSmallestPooledBytes) + 1); }

  std::mutex mutex_;
  std::vector<Block> free_;
  int64_t pooled_bytes_ = 0;
  int64_t used_bytes_ = 0;
  int64_t peak_bytes_ = 0;  // In use.
};

class PooledBuffer final : public Buffer {
 public:
  static Buffer* Create(int64_t bytes, Lifetime lifetime, MemoryCharge charge) {
    const Block block = BlockPool::Get().Take(bytes, lifetime);
    return block.memory == nullptr ? nullptr : new PooledBuffer(block, bytes, std::move(charge));
  }
  ~PooledBuffer() override { BlockPool::Get().Give(block_); }

 private:
  PooledBuffer(Block block, int64_t bytes, MemoryCharge charge)
      : Buffer(block.memory, bytes), block_(block), charge_(std::move(charge)) {}

  Block block_;
  MemoryCharge charge_;
};

}  // namespace

absl::StatusOr<RefPtr<Buffer>> AllocateHostBuffer(int64_t bytes, Lifetime lifetime) {
  MemoryCharge charge;
  FRIT_RETURN_IF_ERROR(charge.Add(bytes));
  Buffer* buffer = bytes < kSmallestPooledBytes
                       ? InlineBuffer::Create(bytes, std::move(charge))
                       : PooledBuffer::Create(bytes, lifetime, std::move(charge));
  if (buffer == nullptr) return ResourceExhausted("out of memory for ", bytes, " bytes");
  return RefPtr<Buffer>(buffer);
}

}  // namespace frit
