#pragma once

#include <optional>
#include <span>

#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"
#include "runtime/program/step.h"

// A depthwise convolution whose window is so small that registers hold all of it. The window slides
// along a row of pixels, with lanes along the channels. Each input is loaded once for that row, and
// added to the sums of all the pixels that read it.
//
// For the filter's gradient, the schedule is `transposed`: the window's registers hold the sums,
// and the pixels' hold the other factor.
//
// The window has `tile_rows` lines of `tile_depth` taps, and moves by `tile_columns` of those.
namespace frit::cpu {

// The places in Schedule::blocks. Only an item of whole rows has several.
enum SlideBlock : uint8_t { kItemRows, kItemPixels, kItemChannels };

struct SlideLoops {
  SlideLoops(const Kernel& kernel, bool is_gradient, bool has_lines);

  // The outer loop that work items divide so; -1 if there is none.
  NodeId CutBy(SlideBlock which) const;
  // The loop from one row of pixels to the next, likewise.
  NodeId Row() const { return summed.empty() ? row : summed.back(); }

  NodeId channel;
  NodeId pixel;
  NodeId tap;
  NodeId line = -1;
  NodeId row = -1;                 // Never a gradient's.
  std::span<const NodeId> images;  // The other outer loops.
  std::span<const NodeId> summed;  // The other row loops, which only a gradient has.
  bool sums_pixels;
};

// How many pixels read one input, at most.
inline int PixelsInFlight(const Schedule& schedule) {
  return (schedule.tile_depth + schedule.tile_columns - 1) / schedule.tile_columns;
}

// Gives nothing, and leaves the kernel alone, unless it has that form.
std::optional<Work> ScheduleSlide(Kernel& kernel, const Target& target);

}  // namespace frit::cpu
