#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

namespace frit::driver_double {

// Fills whatever has not been written. As a float of any width it is NaN.
inline constexpr uint8_t kPoison = 0xff;

// The memory that kernels and copies can reach. The host cannot dereference a device address, and
// allocations lie far apart.
class GlobalMemory {
 public:
  // The memory can be used after Commit, which stands for its stream reaching the allocation.
  uint64_t Reserve(uint64_t bytes);
  void Commit(uint64_t address);
  // Reserves an address again, behind a Free that is already queued.
  void ReserveAgain(uint64_t address) { used_bytes_ += SizeAt(address); }
  uint64_t SizeAt(uint64_t address) { return Find(address).size; }
  void Free(uint64_t address);
  uint64_t used_bytes() const { return used_bytes_; }

  void* AllocatePinned(uint64_t bytes);
  void FreePinned(void* data);

  uint8_t* DeviceBytes(uint64_t address, uint64_t size);
  uint8_t* PinnedBytes(uint64_t address, uint64_t size);
  uint8_t* Bytes(uint64_t address, uint64_t size) {
    return address >= kDeviceBase ? DeviceBytes(address, size) : PinnedBytes(address, size);
  }

 private:
  static constexpr uint64_t kDeviceBase = uint64_t{1} << 62;
  static constexpr int kOffsetBits = 36;

  struct Allocation {
    uint64_t size = 0;
    bool is_committed = false;
    std::vector<uint8_t> bytes;
  };

  Allocation& Find(uint64_t address);

  uint64_t next_id_ = kDeviceBase >> kOffsetBits;
  uint64_t used_bytes_ = 0;
  std::unordered_map<uint64_t, Allocation> allocations_;
  uint64_t last_id_ = 0;
  Allocation* last_ = nullptr;
  std::map<uint64_t, std::vector<uint8_t>> pinned_;
};

enum class AccessKind : uint8_t { kRead, kWrite, kAtomic };

// A block's shared memory. It faults when two threads touch one place with no barrier between them
// and either changes it, whichever of them ran first.
class SharedMemory {
 public:
  // No access is smaller than `granule` bytes.
  SharedMemory(uint64_t bytes, int granule, int warps);

  void StartBlock();
  void SynchronizeBlock() { ++block_epoch_; }
  void SynchronizeWarp(int warp) { ++warp_epochs_[warp]; }
  // `written` is what a write is about to store.
  uint8_t* Access(uint64_t address, uint64_t size, AccessKind kind, int thread,
                  const void* written = nullptr);

 private:
  static constexpr int16_t kSeveral = -1;

  struct Visit {
    uint32_t block_epoch = 0;
    uint32_t warp_epoch = 0;
    int16_t thread = 0;
    int16_t warp = 0;
  };
  struct History {
    Visit by_kind[3];
  };

  static bool AreConcurrent(const Visit& earlier, const Visit& later);

  std::vector<uint8_t> bytes_;
  int granule_shift_;
  std::vector<History> histories_;
  uint32_t block_epoch_ = 0;
  std::vector<uint32_t> warp_epochs_;
};

// `size` bytes at `offset`, if they lie within `limit`.
uint8_t* CheckedBytes(uint8_t* base, uint64_t limit, uint64_t offset, uint64_t size,
                      const char* what);

}  // namespace frit::driver_double
