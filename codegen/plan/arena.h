#pragma once

#include <cstdint>
#include <span>

namespace frit {

// Memory that is needed from one wave to another, both included.
struct ArenaBlock {
  int64_t bytes = 0;
  int first_wave = 0;
  int last_wave = 0;
  int64_t offset = 0;
};

// Sets aligned offsets, so that blocks that are live together do not overlap, and returns the
// arena's size. The largest go first, each into the tightest gap that takes it. In a very large
// plan the earliest go first instead.
int64_t PlaceInArena(std::span<ArenaBlock> blocks);

}  // namespace frit
