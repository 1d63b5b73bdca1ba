#include "tests/driver_double/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/driver_double/fault.h"

namespace frit::driver_double {

using cuda::Result;

uint8_t* CheckedBytes(uint8_t* base, uint64_t limit, uint64_t offset, uint64_t size,
                      const char* what) {
  if (offset > limit || size > limit - offset) {
    Fail(Result::kIllegalAddress, "out of bounds: ", size, " bytes at offset ",
         static_cast<int64_t>(offset), " of ", limit, " bytes of ", what);
  }
  return base + offset;
}

uint64_t GlobalMemory::Reserve(uint64_t bytes) {
  used_bytes_ += bytes;
  allocations_[++next_id_].size = bytes;
  return next_id_ << kOffsetBits;
}

void GlobalMemory::Commit(uint64_t address) {
  Allocation& allocation = Find(address);
  allocation.is_committed = true;
  allocation.bytes.assign(allocation.size, kPoison);
}

void GlobalMemory::Free(uint64_t address) {
  DeviceBytes(address, 0);
  Allocation& allocation = Find(address);
  used_bytes_ -= allocation.size;
  allocation = {.size = allocation.size};
}

void* GlobalMemory::AllocatePinned(uint64_t bytes) {
  std::vector<uint8_t> block(std::max<uint64_t>(bytes, 1), kPoison);
  void* data = block.data();
  pinned_[reinterpret_cast<uint64_t>(data)] = std::move(block);
  return data;
}

void GlobalMemory::FreePinned(void* data) {
  if (pinned_.erase(reinterpret_cast<uint64_t>(data)) == 0) {
    Fail(Result::kInvalidValue, "freed host memory that is not pinned");
  }
}

GlobalMemory::Allocation& GlobalMemory::Find(uint64_t address) {
  const uint64_t id = address >> kOffsetBits;
  if (last_ != nullptr && id == last_id_) return *last_;
  const auto found = allocations_.find(id);
  if (found == allocations_.end()) {
    Fail(Result::kIllegalAddress, "address 0x", std::hex, address,
         " is out of bounds of all device memory");
  }
  last_id_ = id;
  last_ = &found->second;
  return *last_;
}

uint8_t* GlobalMemory::DeviceBytes(uint64_t address, uint64_t size) {
  Allocation& allocation = Find(address);
  if (!allocation.is_committed) {
    Fail(Result::kIllegalAddress,
         "the memory has been freed, or is used before its stream reached its allocation");
  }
  const uint64_t offset = address & ((uint64_t{1} << kOffsetBits) - 1);
  return CheckedBytes(allocation.bytes.data(), allocation.size, offset, size, "device memory");
}

uint8_t* GlobalMemory::PinnedBytes(uint64_t address, uint64_t size) {
  auto found = pinned_.upper_bound(address);
  if (found == pinned_.begin()) {
    Fail(Result::kIllegalAddress, "address 0x", std::hex, address,
         " is neither the device's nor pinned");
  }
  auto& [start, block] = *--found;
  return CheckedBytes(block.data(), block.size(), address - start, size, "pinned memory");
}

SharedMemory::SharedMemory(uint64_t bytes, int granule, int warps)
    : bytes_(bytes),
      granule_shift_(std::countr_zero<unsigned>(granule)),
      histories_((bytes >> granule_shift_) + 1),
      warp_epochs_(warps) {}

void SharedMemory::StartBlock() {
  std::ranges::fill(bytes_, kPoison);
  SynchronizeBlock();
}

bool SharedMemory::AreConcurrent(const Visit& earlier, const Visit& later) {
  return earlier.block_epoch == later.block_epoch && earlier.thread != later.thread &&
         (earlier.warp != later.warp || earlier.warp_epoch == later.warp_epoch);
}

uint8_t* SharedMemory::Access(uint64_t address, uint64_t size, AccessKind kind, int thread,
                              const void* written) {
  uint8_t* data = CheckedBytes(bytes_.data(), bytes_.size(), address, size, "shared memory");
  const auto warp = static_cast<int16_t>(thread / 32);
  const Visit visit{block_epoch_, warp_epochs_[warp], static_cast<int16_t>(thread), warp};
  // Threads may all store one value in one place.
  const bool commutes = kind != AccessKind::kWrite || std::memcmp(data, written, size) == 0;
  for (uint64_t i = address >> granule_shift_; i < (address + size) >> granule_shift_; ++i) {
    Visit& same_kind = histories_[i].by_kind[static_cast<int>(kind)];
    for (const Visit& earlier : histories_[i].by_kind) {
      if (AreConcurrent(earlier, visit) && !(commutes && &earlier == &same_kind)) {
        Fail(Result::kLaunchFailed, "race on shared memory at offset ", i << granule_shift_,
             ": no barrier separates this access from another thread's");
      }
    }
    const bool is_crowded = AreConcurrent(same_kind, visit);
    const bool spans_warps = is_crowded && same_kind.warp != warp;
    same_kind = visit;
    if (is_crowded) same_kind.thread = kSeveral;
    if (spans_warps) same_kind.warp = kSeveral;
  }
  return data;
}

}  // namespace frit::driver_double
