#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "tests/driver_double/memory.h"
#include "tests/driver_double/ptx_syntax.h"

namespace frit::driver_double {

inline constexpr int kWarpSize = 32;

using LaneMask = uint32_t;
// A register, a constant or a special register. Readers ignore the bits above their type's.
using Slot = int;
using Lanes = std::array<uint64_t, kWarpSize>;

// Where each space lies among generic addresses.
constexpr uint64_t WindowOf(Space space) {
  return space <= Space::kGlobal ? 0 : uint64_t{static_cast<uint8_t>(space)} << 56;
}

struct AsyncCopy {
  int group;
  uint64_t destination;
  int size;
  std::array<uint8_t, 16> bytes;
};

// What instructions see of 32 threads.
struct Warp {
  Lanes& operator[](Slot slot) { return slots[slot]; }
  int thread(int lane) const { return index * kWarpSize + lane; }

  template <typename Visitor>
  void ForEach(LaneMask mask, const Visitor& visit) {
    for (; mask != 0; mask &= mask - 1) {
      current_lane = std::countr_zero(mask);
      visit(current_lane);
    }
  }

  // Checks alignment, bounds and races. `written` is what a write is about to store.
  uint8_t* Access(Space space, uint64_t address, int size, AccessKind kind, int lane,
                  const void* written = nullptr);

  GlobalMemory& global;
  SharedMemory& shared;
  std::vector<uint8_t>& parameters;
  int index = 0;
  std::vector<Lanes> slots;
  std::vector<uint8_t> local;  // An equal part for each lane.
  Lanes carries{};
  std::array<std::vector<AsyncCopy>, kWarpSize> async_copies;
  std::array<int, kWarpSize> async_groups{};
  int current_lane = 0;  // For reporting faults.
};

}  // namespace frit::driver_double
