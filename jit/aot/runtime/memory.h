#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "codegen/script/try.h"
#include "jit/aot/runtime/status.h"
#include "runtime/base/ref_ptr.h"

namespace frit::aot {

// The memory of one tensor, for a RefPtr. It belongs to a MemoryPool.
class Block {
 public:
  enum class Owner : uint8_t {
    kPool,
    kLibrary,   // Never changes.
    kCaller,    // For one run.
    kVariable,  // The caller's too, lent for as long as a variable is bound to it.
  };

  Block(const void* data, Owner owner, Block** free_list)
      : data_(const_cast<void*>(data)), owner_(owner), free_list_(free_list) {}
  ~Block() {
    if (owner_ == Owner::kPool) std::free(data_);
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void* data() const { return data_; }
  // For memory that is not the pool's.
  void PointAt(const void* data) { data_ = const_cast<void*>(data); }

  bool IsUnique() const { return references_ == 1; }
  // Whether plans must leave it as it is.
  bool IsBorrowed() const { return owner_ == Owner::kLibrary || owner_ == Owner::kCaller; }
  bool IsCallers() const { return owner_ == Owner::kCaller || owner_ == Owner::kVariable; }

  void Retain() { ++references_; }
  void Release() {
    if (--references_ == 0 && free_list_ != nullptr) next_free_ = std::exchange(*free_list_, this);
  }

 private:
  friend class MemoryPool;

  void* data_;
  const Owner owner_;
  Block** const free_list_;
  Block* next_free_ = nullptr;
  int references_ = 0;
};

// An empty tensor's address may be null.
inline void CopyBytes(void* to, const void* from, int64_t bytes) {
  if (bytes > 0 && to != from) std::memmove(to, from, static_cast<size_t>(bytes));
}

// What ScriptMemory is to a launch. It keeps all that it ever handed out, so that a warm run
// allocates nothing.
class MemoryPool {
 public:
  using Buffer = Block;
  using Status = aot::Status;

  MemoryPool() = default;
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  static Status Invalid(const char* message) { return {Code::kInvalidArgument, message}; }
  static Status TooLarge(const char* message) { return {Code::kResourceExhausted, message}; }

  // A block for memory that is not the pool's.
  Block* Describe(const void* data, Block::Owner owner) {
    return &blocks_.emplace_back(data, owner, nullptr);
  }

  Status Take(int64_t bytes, RefPtr<Block>& block) {
    // Eight sizes per doubling, so that lists of ever new lengths do not fill memory.
    const size_t granule = std::max(std::bit_floor(static_cast<size_t>(bytes)) / 8, kCacheLine);
    const size_t capacity = std::max<size_t>((bytes + granule - 1) / granule, 1) * granule;
    Block*& first_free = free_lists_[capacity];
    if (first_free != nullptr) {
      block = RefPtr(std::exchange(first_free, first_free->next_free_));
      return {};
    }
    Block& fresh = blocks_.emplace_back(nullptr, Block::Owner::kPool, &first_free);
    const bool is_huge = capacity >= kHugePage;
    if (posix_memalign(&fresh.data_, is_huge ? kHugePage : kCacheLine, capacity) != 0) {
      blocks_.pop_back();
      return kOutOfMemory;
    }
    if (is_huge) madvise(fresh.data_, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
    block = RefPtr(&fresh);
    return {};
  }

  // `data` may lie in what `block` holds now.
  Status TakeCopy(const void* data, int64_t bytes, RefPtr<Block>& block) {
    RefPtr<Block> copy;
    FRIT_TRY(Take(bytes, copy));
    CopyBytes(copy->data(), data, bytes);
    block = std::move(copy);
    return {};
  }

  // A block comes back by itself, when its last reference goes.
  static void GiveBack(RefPtr<Block>&& block) { block = {}; }

  static Status Copy(const Block& from, int64_t from_offset, Block& to, int64_t to_offset,
                     int64_t bytes) {
    CopyBytes(static_cast<std::byte*>(to.data()) + to_offset,
              static_cast<const std::byte*>(from.data()) + from_offset, bytes);
    return {};
  }
  static Status Zero(Block& block, int64_t offset, int64_t bytes) {
    std::fill_n(static_cast<std::byte*>(block.data()) + offset, bytes, std::byte{0});
    return {};
  }
  Status FromHost(int32_t value, RefPtr<Block>& block) {
    return TakeCopy(&value, sizeof(value), block);
  }
  static Status ToHost(const RefPtr<Block>& block, int64_t /*bytes*/, const void*& data) {
    data = block->data();
    return {};
  }

 private:
  static constexpr size_t kCacheLine = 64;
  static constexpr size_t kHugePage = size_t{2} << 20;

  std::map<size_t, Block*> free_lists_;  // By capacity.
  std::deque<Block> blocks_;
};

}  // namespace frit::aot
