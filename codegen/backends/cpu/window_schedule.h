#pragma once

#include <optional>

#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

// A depthwise convolution: lanes run along the channels, and a tile holds the sums of several
// neighbouring pixels, which share their weights and most of their inputs. A work item is one tile,
// over all the channels.
//
// The schedule's `tile_rows` counts those pixels, `tile_depth` the taps in a row of the window, and
// `tile_columns` the taps by which the window moves from one pixel to the next.
namespace frit::cpu {

// The addresses that a tile reads are worked out once, and kept on the stack.
inline constexpr int kMaxWindowAddresses = 512;

// A kernel's one reduction, when that sums products of two loads that are contiguous along the
// channels, and only one of them moves with the pixel.
struct WindowSum {
  NodeId sum;
  NodeId image;
  NodeId filter;
};

std::optional<WindowSum> FindWindowSum(const Kernel& kernel);

// How many different pixels of one row of the image a tile reads.
inline int WindowSpan(const Schedule& schedule) {
  return ((schedule.tile_rows - 1) * schedule.tile_columns) + schedule.tile_depth;
}

// Gives nothing, and leaves the kernel alone, unless it has that form.
std::optional<Work> ScheduleWindow(Kernel& kernel, const Target& target);

}  // namespace frit::cpu
