#include "runtime/tensor/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/base/cgroup.h"
#include "runtime/base/status.h"
#include "runtime/tensor/run_memory.h"
#include "runtime/tensor/shape.h"

namespace frit {
namespace {

// Below this, malloc recycles memory well by itself. It would hand the thousands of rows that a
// loop keeps for its gradient back to the system after each step.
constexpr int64_t kSmallestPooledBytes = int64_t{16} << 10;
constexpr int64_t kMaxPooledBytes = int64_t{512} << 20;
// A block this many times too large still serves: touching fresh pages is slow, and a model whose
// shapes vary would otherwise keep a block of every size.
constexpr int64_t kMaxSlack = 2;
// Free blocks may take the memory this far beyond the most that was ever in use at once.
constexpr int64_t kSpareBytes = int64_t{48} << 20;
constexpr size_t kClassesPerDoubling = 8;  // Which wastes at most an eighth.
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

// Freed blocks, by size.
class BlockPool {
 public:
  static BlockPool& Get() {
    static auto* const kPool = new BlockPool;  // Buffers may outlive static destructors.
    return *kPool;
  }

  // The block's memory is null if there is none to be had.
  Block Take(int64_t bytes, Lifetime lifetime) {
    const auto granule =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / kClassesPerDoubling);
    const int64_t capacity = RoundUp(bytes, granule);
    {
      const std::scoped_lock lock(mutex_);
      const int64_t largest = lifetime == Lifetime::kOneLaunch
                                  ? kMaxPooledBytes
                                  : std::min(capacity, kMaxPooledBytes / kMaxSlack) * kMaxSlack;
      for (size_t size = ClassOf(capacity); size <= ClassOf(largest); ++size) {
        if (free_[size].newest == nullptr) continue;
        const Block block = Pop(free_[size]);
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
    FreeList& list = free_[ClassOf(block.capacity)];
    list = {new (block.memory) FreeBlock{list.newest, block.capacity}, ++gifts_};
    pooled_bytes_ += block.capacity;
    used_bytes_ -= block.capacity;
    ShrinkTo(kMaxPooledBytes);
  }

 private:
  // It lies in the block, since destructors give blocks back and so must not allocate.
  struct FreeBlock {
    FreeBlock* older;
    int64_t capacity;
  };
  struct FreeList {
    FreeBlock* newest = nullptr;  // The likeliest to be in cache.
    int64_t last_gift = 0;
  };

  static size_t ClassOf(uint64_t capacity) {
    const int doubling = std::bit_width(capacity) - 1;
    return (kClassesPerDoubling * doubling) +
           ((capacity / (std::bit_floor(capacity) / kClassesPerDoubling)) % kClassesPerDoubling);
  }

  Block Pop(FreeList& list) {
    FreeBlock* block = std::exchange(list.newest, list.newest->older);
    pooled_bytes_ -= block->capacity;
    return {block, block->capacity};
  }

  void CountInUse(int64_t bytes) {
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  }

  void ShrinkTo(int64_t bytes) {
    while (pooled_bytes_ > bytes) {
      FreeList& stalest = *std::ranges::min_element(free_, {}, [](const FreeList& list) {
        return list.newest == nullptr ? INT64_MAX : list.last_gift;
      });
      while (pooled_bytes_ > bytes && stalest.newest != nullptr) std::free(Pop(stalest).memory);
    }
  }

  std::mutex mutex_;
  std::array<FreeList, 64 * kClassesPerDoubling> free_;
  int64_t gifts_ = 0;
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
