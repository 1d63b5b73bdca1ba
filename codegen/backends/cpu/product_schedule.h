#pragma once

#include <optional>

#include "codegen/kernel/product.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

// How a product is cut up for the registers and caches:
//
//   for each group of strips, whose left rows stay in L2:
//     for each block of columns, whose panels stay in L2:
//       for each strip of the group, which is one work item:
//         for each panel of the block: one tile, in registers
//         the epilogue, over the strip
//
// The first strips are tall and the last may be short, so that few rows are computed in vain.
//
// Where the batches lie inside the rows, the schedule is `transposed`. A work item is then a strip
// of every batch and block, and whatever range of them a thread is given is its group.
namespace frit::cpu {

// The places in Schedule::blocks.
enum ProductBlock : uint8_t {
  kStrips,
  kTallStrips,
  kGroupStrips,
  kBlockColumns,
  kStripTurns,    // Of the unrolled loop, over a whole block.
  kSecondIsLeft,  // Whether the second prefetcher works on the left operand.
  kPrefetchers,   // From here on, the parts of each in turn.
};

// While the strips of one block run, two pointers fetch what the next block will read, so that it
// arrives from memory behind the arithmetic. In bytes.
enum PrefetcherPart : uint8_t {
  kPrefetchStart,  // From where this block starts in that operand.
  kPrefetchShare,  // For each strip.
  kPrefetchStep,   // For each turn of the unrolled loop.
  kPrefetcherParts,
};

// Fewer loop instructions leave more room beside a busy sibling thread, and on narrow cores.
inline constexpr int kDepthUnroll = 4;

inline constexpr int kMaxBlockColumns = 384;
// So that the rows of a strip's sums fall in different sets of the cache.
inline constexpr int kStripPitch = kMaxBlockColumns + 16;

// How many terms of each sum a tile takes at a step.
int TermsPerStep(const Kernel& kernel, const Product& product);
// The registers that one row of a tile takes.
int VectorsPerRow(const Target& target, DType dtype, const Schedule& schedule);

// The row loop that a tile steps along. Where a lane sums several terms at a step, the last counts
// those.
NodeId DepthLoop(const Kernel& kernel, const Product& product);

// The fewest rows that hide the latency of the multiply-adds; 0 if a tall tile has no more.
int ShortTileRows(const Target& target, DType dtype, const Schedule& schedule);

// Makes each strip a group of its own, so that the items go through the rows in order.
void PutStripsOutermost(Schedule& schedule, int64_t columns);

// Gives nothing, and leaves the kernel alone, unless it is a product that tiles can read.
std::optional<Work> ScheduleProduct(Kernel& kernel, const Target& target);

}  // namespace frit::cpu
