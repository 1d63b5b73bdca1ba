#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tests/driver_double/warp.h"

namespace frit::driver_double {

using Action = std::function<void(Warp&, LaneMask)>;

// The special registers come first among the slots, three each for x, y and z.
enum SpecialSlot : uint8_t {
  kThreadIndex = 0,
  kThreadCount = 3,
  kBlockIndex = 6,
  kBlockCount = 9,
  kLaneIndex = 12,
  kDiscarded,
  kSpecialSlotCount
};

struct Instruction {
  enum Flow : uint8_t { kNext, kBranch, kExit, kBarrier };

  Action action;
  Flow flow = kNext;
  int target = 0;
  std::optional<Slot> guard;
  bool guard_is_negated = false;
  // Holds the lanes that must all arrive before any of them executes it.
  std::optional<Slot> members;
  // A barrier that reduces a predicate gives `tally` the count of threads where it is set, and of
  // all threads.
  Slot vote = kDiscarded;
  Slot outcome = kDiscarded;
  std::function<uint64_t(int, int)> tally;
  const Statement* source = nullptr;
};

// A kernel that is ready to run.
struct Program {
  const Entry* entry = nullptr;
  std::vector<Instruction> instructions;
  std::vector<uint64_t> initial_slots;
  uint64_t parameter_bytes = 0;
  uint64_t local_bytes = 0;
  uint64_t shared_bytes = 0;  // Dynamic shared memory follows.
  int shared_granule = 4;
};

// Refuses any instruction or modifier that it does not know. `globals` has the addresses of the
// module's variables in global memory. The program refers to `entry`.
Program Decode(const PtxModule& module, const Entry& entry,
               const std::map<std::string, uint64_t>& globals);

struct Launch {
  std::array<uint32_t, 3> blocks;
  std::array<uint32_t, 3> threads;
  uint32_t dynamic_shared_bytes;
  std::vector<uint8_t> parameters;
};

// Runs the blocks, and the warps between barriers, in an order that `seed` chooses.
void RunGrid(const Program& program, Launch launch, GlobalMemory& memory, uint64_t seed);

}  // namespace frit::driver_double
