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

#include "jit/aot/runtime/status.h"
#include "runtime/program/ref_ptr.h"
#include "runtime/program/try.h"

namespace frit::aot {

// The memory of one tensor, for a RefPtr. It belongs to a MemoryPool.
class Chunk {
 public:
  enum class Owner : uint8_t {
    kPool,
    kLibrary,   // Never changes.
    kCaller,    // For one run.
    kVariable,  // The caller's too, lent for as long as a variable is bound to it.
  };

  Chunk(const void* data, Owner owner, Chunk** free_list)
      : data_(const_cast<void*>(data)), owner_(owner), free_list_(free_list) {}
  ~Chunk() {
    if (owner_ == Owner::kPool) std::free(data_);
  }
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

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
  Chunk** const free_list_;
  Chunk* next_free_ = nullptr;
  int references_ = 0;
};

// An empty tensor's address may be null.
inline void CopyBytes(void* to, const void* from, int64_t bytes) {
  if (bytes > 0 && to != from) std::memmove(to, from, static_cast<size_t>(bytes));
}

// What DeviceMemory is to a launch. It keeps all that it ever handed out, so that a warm run
// allocates nothing.
class MemoryPool {
 public:
  using Buffer = Chunk;
  using Status = aot::Status;

  MemoryPool() = default;
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  static Status Invalid(const char* message) { return {Code::kInvalidArgument, message}; }
  static Status TooLarge(const char* message) { return {Code::kResourceExhausted, message}; }

  // A chunk for memory that is not the pool's.
  Chunk* Describe(const void* data, Chunk::Owner owner) {
    return &chunks_.emplace_back(data, owner, nullptr);
  }

  Status Take(int64_t bytes, RefPtr<Chunk>& chunk) {
    // Eight sizes per doubling, so that lists of ever new lengths do not fill memory.
    const size_t granule = std::max(std::bit_floor(static_cast<size_t>(bytes)) / 8, kCacheLine);
    const size_t capacity = std::max<size_t>((bytes + granule - 1) / granule, 1) * granule;
    Chunk*& first_free = free_lists_[capacity];
    if (first_free != nullptr) {
      chunk = RefPtr(std::exchange(first_free, first_free->next_free_));
      return {};
    }
    Chunk& fresh = chunks_.emplace_back(nullptr, Chunk::Owner::kPool, &first_free);
    const bool is_huge = capacity >= kHugePage;
    if (posix_memalign(&fresh.data_, is_huge ? kHugePage : kCacheLine, capacity) != 0) {
      chunks_.pop_back();
      return kOutOfMemory;
    }
    if (is_huge) madvise(fresh.data_, bytes - (bytes % kHugePage), MADV_HUGEPAGE);
    chunk = RefPtr(&fresh);
    return {};
  }

  // `data` may lie in what `chunk` holds now.
  Status TakeCopy(const void* data, int64_t bytes, RefPtr<Chunk>& chunk) {
    RefPtr<Chunk> copy;
    FRIT_TRY(Take(bytes, copy));
    CopyBytes(copy->data(), data, bytes);
    chunk = std::move(copy);
    return {};
  }

  // A chunk comes back by itself, when its last reference goes.
  static void GiveBack(RefPtr<Chunk>&& chunk) { chunk = {}; }

  static Status Copy(const Chunk& from, int64_t from_offset, Chunk& to, int64_t to_offset,
                     int64_t bytes) {
    CopyBytes(static_cast<std::byte*>(to.data()) + to_offset,
              static_cast<const std::byte*>(from.data()) + from_offset, bytes);
    return {};
  }
  static Status Zero(Chunk& chunk, int64_t offset, int64_t bytes) {
    std::fill_n(static_cast<std::byte*>(chunk.data()) + offset, bytes, std::byte{0});
    return {};
  }
  Status FromHost(int32_t value, RefPtr<Chunk>& chunk) {
    return TakeCopy(&value, sizeof(value), chunk);
  }
  static Status ToHost(const RefPtr<Chunk>& chunk, int64_t /*bytes*/, const void*& data) {
    data = chunk->data();
    return {};
  }

 private:
  static constexpr size_t kCacheLine = 64;
  static constexpr size_t kHugePage = size_t{2} << 20;

  std::map<size_t, Chunk*> free_lists_;  // By capacity.
  std::deque<Chunk> chunks_;
};

}  // namespace frit::aot
