#pragma once

#include <cstdint>
#include <variant>

// What each back end adds to a kernel's Schedule. `Fields` tells its text what to show.

namespace frit {

struct CpuSchedule {
  int tail_lanes = 0;  // For what is left of the vector loop; 0 if `lanes` divides it.

  // A product's right operand is not padded to whole panels, so its last one starts early.
  bool overlaps_panels = false;
  // A product's epilogue is so light that it runs on each tile, straight from the registers.
  bool finishes_tiles = false;
  // Each column has two lanes, one for the even terms and one for the odd.
  bool sums_pairs = false;
  // The first strip of a run also packs the right operand's block, for the others.
  bool packs = false;
  // The sets of sums that a product's tile keeps, each for one step of its unrolled loop.
  int ways = 1;
  // Some load is under a guard for long stretches that lie outside its buffer.
  bool strays = false;
  // A transposing map takes as many rows at a time as it has lanes.
  bool turns_tiles = false;
  // A map's rows are so long that it fetches ahead along them, and not for the next row.
  bool has_long_rows = false;
  // A sliding window's rows come from far away, so it fetches the next one ahead.
  bool streams = false;
  // Of a window; see window_schedule.h.
  int tap_step = 1;
  int last_taps = 0;
  bool repeats_taps = false;
  // Each so many of its channels read one element of the image, and the next lies so much further.
  int group_outputs = 1;
  int group_inputs = 1;

  void Fields(const auto& show) const {
    show("tail_lanes", tail_lanes);
    if (overlaps_panels) show("overlaps_panels", 1);
    if (finishes_tiles) show("finishes_tiles", 1);
    if (sums_pairs) show("sums_pairs", 1);
    if (packs) show("packs", 1);
    if (ways > 1) show("ways", ways);
    if (strays) show("strays", 1);
    if (turns_tiles) show("turns_tiles", 1);
    if (has_long_rows) show("has_long_rows", 1);
    if (streams) show("streams", 1);
    if (tap_step > 1) show("tap_step", tap_step);
    if (last_taps > 0) show("last_taps", last_taps);
    if (repeats_taps) show("repeats_taps", 1);
    if (group_outputs > 1) show("group_outputs", group_outputs);
    if (group_inputs > 1) show("group_inputs", group_inputs);
  }
  bool operator==(const CpuSchedule&) const = default;
};

struct GpuSchedule {
  // How a scatter's updates of one row are kept apart; see gpu/scatters.h.
  enum class Scatter : uint8_t { kNone, kDealt, kGrouped, kAtomic };

  int block_threads = 0;
  int row_threads = 0;  // Those of a block that share one row.
  // A thread starts the loads of so many points, or turns of a row, before it waits for any.
  int in_flight = 1;
  bool tensor_cores = false;
  int stages = 0;  // The slabs of each factor that shared memory holds.
  // Whether a product's factor has one stride along all of its depth, and no padding.
  bool lhs_is_flat = false;
  bool rhs_is_flat = false;
  Scatter scatter = Scatter::kNone;
  int max_steps = 1;  // That one launch can do.

  void Fields(const auto& show) const {
    show("block_threads", block_threads);
    show("row_threads", row_threads);
    if (in_flight > 1) show("in_flight", in_flight);
    show("tensor_cores", tensor_cores ? 1 : 0);
    show("stages", stages);
    show("lhs_is_flat", lhs_is_flat ? 1 : 0);
    show("rhs_is_flat", rhs_is_flat ? 1 : 0);
    show("scatter", static_cast<int>(scatter));
    if (max_steps > 1) show("max_steps", max_steps);
  }
  bool operator==(const GpuSchedule&) const = default;
};

using DeviceSchedule = std::variant<CpuSchedule, GpuSchedule>;

}  // namespace frit
