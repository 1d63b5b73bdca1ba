#include "codegen/backends/cpu/window_schedule.h"

#include <algorithm>

#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/product.h"

namespace frit::cpu {
namespace {

constexpr int64_t kMaxTaps = 11;
constexpr int kLeastVectorBytes = 32;

// The taps by which the window moves, if neighbours share any; otherwise its whole width.
int64_t WindowStep(const Kernel& kernel, const KernelNode& image, NodeId pixels, NodeId taps) {
  const Number* by_pixel = kernel.StrideAlong(image.operands[0], pixels);
  const Number* by_tap = kernel.StrideAlong(image.operands[0], taps);
  const bool shares = by_pixel != nullptr && by_tap != nullptr && by_pixel->value > 0 &&
                      by_tap->value > 0 && by_pixel->value % by_tap->value == 0;
  if (!shares) return kernel.Turns(taps);
  const int64_t step = by_pixel->value / by_tap->value;
  // Equal addresses are one pixel only if the padding agrees, as it does along one axis.
  const bool is_one_axis = std::ranges::all_of(kernel.nodes, [&](const KernelNode& node) {
    if (node.kind != KernelNode::Kind::kIndex || node.dtype == DType::kInt64) return true;
    const auto factor = [&](NodeId loop) {
      const auto place = std::ranges::find(node.operands, loop) - node.operands.begin();
      return place == std::ssize(node.operands) ? Extent(0) : node.factors[place].value;
    };
    return factor(pixels) == step * factor(taps);
  });
  return is_one_axis ? Least(step, kernel.Turns(taps)) : kernel.Turns(taps);
}

}  // namespace

std::optional<WindowSum> FindWindowSum(const Kernel& kernel) {
  const std::optional<Product> factors = FindSumOfProducts(kernel);
  if (!factors || kernel.outer_loops.size() < 2 || HasNarrowFactors(kernel, *factors)) {
    return std::nullopt;
  }
  const NodeId channels = kernel.outer_loops.back();
  const LoopSet pixels = LoopBit(kernel.outer_loops.end()[-2]);
  const KernelNode& filter = kernel[factors->rhs];
  if ((filter.loops & pixels) != 0 || filter.guard() >= 0) return std::nullopt;
  const KernelNode& image = kernel[factors->lhs];
  if (!kernel.HasUnitStride(image, channels) || !kernel.HasUnitStride(filter, channels) ||
      (image.guard() >= 0 && (kernel[image.guard()].loops & LoopBit(channels)) != 0)) {
    return std::nullopt;
  }
  return WindowSum{factors->sum, factors->lhs, factors->rhs};
}

std::optional<Work> ScheduleWindow(Kernel& kernel, const Target& target) {
  const std::optional<WindowSum> window = FindWindowSum(kernel);
  if (!window) return std::nullopt;
  const int bytes = ByteWidth(kernel[window->sum].dtype);
  const NodeId pixels = kernel.outer_loops.end()[-2];
  const int64_t channels = kernel.Turns(kernel.outer_loops.back());
  const int64_t taps = kernel.Turns(kernel.row_loops.back());
  int native = NativeLanes(target, bytes);
  if (channels % native != 0) native = std::min(native, kLeastVectorBytes / bytes);
  if (channels % native != 0 || channels * bytes > kZeroBytes || taps > kMaxTaps) {
    return std::nullopt;
  }

  // The registers hold the sums, a row of the filter and one input.
  const auto pixels_that_fit = [&](int vectors) {
    return (target.vector_registers / vectors) - static_cast<int>(taps) - 1;
  };
  const bool takes_two = channels % (2 * native) == 0 && pixels_that_fit(2) >= 4;
  const Schedule schedule{.style = Schedule::Style::kWindow,
                          .lanes = takes_two ? 2 * native : native,
                          .tile_rows = std::clamp(pixels_that_fit(takes_two ? 2 : 1), 4, 7),
                          .tile_columns = static_cast<int>(WindowStep(
                              kernel, kernel[window->image], pixels, kernel.row_loops.back())),
                          .tile_depth = static_cast<int>(taps)};
  const int64_t terms = kernel.Points(kernel.row_loops);
  if (terms / taps * WindowSpan(schedule) > kMaxWindowAddresses) return std::nullopt;
  kernel.schedule = schedule;

  const int64_t lines = kernel.Points(kernel.outer_loops) / channels / kernel.Turns(pixels);
  const int64_t tiles = lines * CeilDiv(kernel.Turns(pixels), schedule.tile_rows);
  return Work{.items = tiles,
              .cycles = tiles * schedule.tile_rows * channels / native * (terms + 4) / 2};
}

}  // namespace frit::cpu
