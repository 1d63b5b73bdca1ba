#pragma once

#include <optional>

#include "codegen/kernel/kernel.h"
#include "codegen/plan/step.h"
#include "codegen/target.h"

// How a product is cut up for the registers and caches:
//
//   for each group of strips, whose left rows stay in L2:
//     for each block of columns, whose panels stay in L2:
//       for each strip of the group, which is one work item:
//         for each panel of the block: one tile, in registers
//         the epilogue, over the strip
//
// The first strips are tall and the last may be short, so that few rows are computed in vain.
namespace frit::cpu {

// The places in Schedule::blocks.
enum ProductBlock : uint8_t {
  kStrips,
  kTallStrips,
  kGroupStrips,
  kBlockColumns,
  kPrefetchStep,   // Bytes of the next block to fetch for each step of the depth.
  kPrefetchShare,  // And for each strip.
};

inline constexpr int kMaxBlockColumns = 384;
// So that the rows of a strip's sums fall in different sets of the cache.
inline constexpr int kStripPitch = kMaxBlockColumns + 16;
// Fetching one byte a step, this many cover a block of 64-byte rows.
inline constexpr int kPrefetchingStrips = 64;

// The fewest rows that hide the latency of the multiply-adds; 0 if a tall tile has no more.
int ShortTileRows(const Target& target, DType dtype, const Schedule& schedule);

// Makes each strip a group of its own, so that the items go through the rows in order.
void PutStripsOutermost(Schedule& schedule, int64_t columns);

// Gives nothing, and leaves the kernel alone, unless it is a product that tiles can read.
std::optional<Work> ScheduleProduct(Kernel& kernel, const Target& target);

}  // namespace frit::cpu
