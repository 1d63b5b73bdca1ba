#pragma once

#include <optional>

#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

// A depthwise convolution: lanes run along the channels, and a tile holds the sums of several
// neighbouring pixels, which share their weights and most of their inputs. A work item is one tile,
// over all the channels.
//
// Its filter's gradient has the same form, in which pixels and taps have changed places.
//
// The schedule's `tile_rows` counts those pixels, and `tile_depth` the taps in a run. A row of the
// window is one run, or if it `repeats_taps`, several and then the `last_taps`. A pixel's tap reads
// the run's input number `pixel * tile_columns + tap * tap_step`.
namespace frit::cpu {

// The addresses that a tile reads are worked out once, and kept on the stack.
inline constexpr int kMaxWindowAddresses = 1024;

// A kernel's one reduction, when that sums products of two loads that are contiguous along the
// channels, and only one of them moves with the pixel. That one may also read an element for each
// small group of channels.
struct WindowSum {
  NodeId sum;
  NodeId image;
  NodeId filter;
};

std::optional<WindowSum> FindWindowSum(const Kernel& kernel);

// Sets all that follows from the channels, once the lanes are chosen. Returns whether they suit a
// window's kernel.
bool FitChannels(const Kernel& kernel, const WindowSum& window, Schedule& schedule);

// From one pixel to the next, and from one tap to the next.
struct WindowSteps {
  int64_t pixel;
  int64_t tap;
};

// Nothing if equal addresses need not be the same input.
std::optional<WindowSteps> FindWindowSteps(const Kernel& kernel, const KernelNode& image,
                                           NodeId pixels, NodeId taps);

// How many inputs a run of so many taps spans.
inline int WindowSpan(const Schedule& schedule, int taps) {
  return ((schedule.tile_rows - 1) * schedule.tile_columns) +
         ((taps - 1) * schedule.cpu().tap_step) + 1;
}

// Gives nothing, and leaves the kernel alone, unless it has that form. Any sum that is not a
// contraction must also have neighbours that share inputs.
std::optional<Work> ScheduleWindow(Kernel& kernel, bool is_contraction, const Target& target);

}  // namespace frit::cpu
