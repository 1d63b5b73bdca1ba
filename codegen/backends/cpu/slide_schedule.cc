#include "codegen/backends/cpu/slide_schedule.h"

#include <algorithm>

#include "codegen/backends/cpu/tuning.h"
#include "codegen/backends/cpu/window_schedule.h"
#include "codegen/backends/emit/control_flow.h"

namespace frit::cpu {
namespace {

// Fewer do not repay loading the window.
constexpr int64_t kLeastPixels = 4;
constexpr int64_t kMostItemPixels = 200;
// Pixels that are a multiple of so many bytes apart fall in few sets of L1.
constexpr int64_t kCrowdingStride = 1024;
constexpr int64_t kCyclesPerItem = 1024;
// A window's registers may overflow by this factor: its last weights are then read from L1.
constexpr double kMostOverflow = 1.7;

bool IsCrowded(const Kernel& kernel, const WindowSum& window) {
  const int bytes = ByteWidth(kernel[window.sum].dtype);
  return kernel.Turns(kernel.outer_loops.back()) * bytes % kCrowdingStride == 0;
}

// Nothing if the window's part of the kernel is larger than `registers`, or does not slide.
std::optional<Schedule> ChooseSlide(const Kernel& kernel, const WindowSum& window,
                                    const SlideLoops& loops, int registers) {
  const int64_t lines = loops.line < 0 ? Extent(1) : kernel.Turns(loops.line);
  const int64_t taps = kernel.Turns(loops.tap);
  const std::optional<WindowSteps> steps =
      FindWindowSteps(kernel, kernel[window.image], loops.pixel, loops.tap);
  if (!steps || steps->tap != 1 || steps->pixel > taps || (lines + 1) * taps >= registers ||
      kernel.Turns(loops.pixel) < std::max(kLeastPixels, taps / steps->pixel)) {
    return std::nullopt;
  }
  return Schedule{.style = Schedule::Style::kSlide,
                  .tile_rows = static_cast<int>(lines),
                  .tile_columns = static_cast<int>(steps->pixel),
                  .tile_depth = static_cast<int>(taps),
                  .device = CpuSchedule{}};
}

std::optional<Schedule> ChooseForward(const Kernel& kernel, const WindowSum& window,
                                      const Target& target) {
  // It sums down each column of the window first.
  if (kernel.row_loops.size() > (target.sums_portably ? 1 : 2)) return std::nullopt;
  if (IsCrowded(kernel, window) && target.vector_bytes < kCacheLineBytes) return std::nullopt;
  return ChooseSlide(kernel, window, SlideLoops(kernel, false, kernel.row_loops.size() == 2),
                     static_cast<int>(target.vector_registers * kMostOverflow));
}

std::optional<Schedule> ChooseGradient(const Kernel& kernel, const WindowSum& window,
                                       const Target& target) {
  const bool has_lines = kernel.outer_loops.size() > 2 &&
                         (kernel[window.filter].loops & LoopBit(kernel.outer_loops.end()[-3])) == 0;
  std::optional<Schedule> schedule =
      ChooseSlide(kernel, window, SlideLoops(kernel, true, has_lines), target.vector_registers);
  if (schedule) schedule->transposed = true;
  return schedule;
}

// The size of the fewest equal parts of `total` that are at most about `most`.
int64_t EvenMultiple(int64_t total, int64_t most, int64_t unit) {
  return RoundUp(CeilDiv(total, CeilDiv(total, std::max(most, unit))), unit);
}

Work CutIntoItems(Kernel& kernel, const WindowSum& window, const Target& target) {
  Schedule& schedule = kernel.schedule;
  const SlideLoops loops(kernel, schedule.transposed, schedule.tile_rows > 1);
  const int bytes = ByteWidth(kernel[window.sum].dtype);
  const int64_t channels = kernel.Turns(loops.channel);
  const int64_t pixels = kernel.Turns(loops.pixel);
  const int64_t rows = loops.row < 0 ? Extent(1) : kernel.Turns(loops.row);
  int64_t all_bytes = 0;
  for (const KernelBuffer& buffer : kernel.buffers)
    all_bytes += buffer.elements * ByteWidth(buffer.dtype);
  schedule.cpu().streams = loops.Row() >= 0 && all_bytes > kLargestCachedBytes;

  // The rows of an item meet one vector of channels in turn, while L1 holds what they share.
  const bool shares_rows = !schedule.cpu().streams && !IsCrowded(kernel, window);
  const int64_t cut_pixels = schedule.transposed ? 1 : pixels;
  const int64_t item_pixels = EvenMultiple(cut_pixels, kMostItemPixels, 1);
  const int64_t item_rows = shares_rows ? EvenMultiple(rows, kMostItemPixels / pixels, 1) : 1;
  const int64_t row_cycles = kernel.Points({loops.summed.begin(), loops.summed.end()}) *
                             (pixels + schedule.tile_depth) *
                             ((schedule.tile_rows * schedule.tile_depth) + 4) / 2;
  const int native = NativeLanes(target, bytes);
  const int64_t pieces = CeilDiv(cut_pixels, item_pixels);
  const int64_t item_channels = EvenMultiple(
      channels, CeilDiv(kCyclesPerItem * pieces, item_rows * row_cycles) * native, schedule.lanes);
  schedule.blocks = {{item_rows}, {item_pixels}, {item_channels}};

  const int64_t images = kernel.Points({loops.images.begin(), loops.images.end()});
  return {.items = images * CeilDiv(rows, item_rows) * pieces * CeilDiv(channels, item_channels),
          .cycles = images * rows * CeilDiv(channels, native) * row_cycles};
}

}  // namespace

SlideLoops::SlideLoops(const Kernel& kernel, bool is_gradient, bool has_lines)
    : channel(kernel.outer_loops.back()),
      images(kernel.outer_loops),
      summed(kernel.row_loops),
      sums_pixels(is_gradient) {
  const auto take_last = [](std::span<const NodeId>& loops) {
    const NodeId last = loops.back();
    loops = loops.first(loops.size() - 1);
    return last;
  };
  take_last(images);
  pixel = take_last(is_gradient ? summed : images);
  tap = take_last(is_gradient ? images : summed);
  if (has_lines) line = take_last(is_gradient ? images : summed);
  if (!is_gradient && !images.empty()) row = take_last(images);
}

NodeId SlideLoops::CutBy(SlideBlock which) const {
  if (which == kItemPixels) return sums_pixels ? -1 : pixel;
  return which == kItemRows ? row : channel;
}

std::optional<Work> ScheduleSlide(Kernel& kernel, const Target& target) {
  const std::optional<WindowSum> window = FindWindowSum(kernel);
  if (!window || kernel.row_loops.empty()) return std::nullopt;
  const int bytes = ByteWidth(kernel[window->sum].dtype);
  const int64_t channels = kernel.Turns(kernel.outer_loops.back());
  const int native = NativeLanes(target, bytes);
  std::optional<Schedule> schedule = ChooseForward(kernel, *window, target);
  if (!schedule) schedule = ChooseGradient(kernel, *window, target);
  if (!schedule) return std::nullopt;

  const int terms = schedule->tile_rows * schedule->tile_depth;
  const double room = target.vector_registers * (schedule->transposed ? 1 : kMostOverflow);
  const bool takes_two =
      channels % (2 * native) == 0 && 2 * (terms + PixelsInFlight(*schedule) + 1) <= room;
  schedule->lanes = takes_two ? 2 * native : native;
  if (!FitChannels(kernel, *window, *schedule)) return std::nullopt;

  kernel.schedule = *schedule;
  return CutIntoItems(kernel, *window, target);
}

}  // namespace frit::cpu
