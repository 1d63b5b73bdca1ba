#include "codegen/backends/cpu/window_schedule.h"

#include <algorithm>

#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/product.h"

namespace frit::cpu {
namespace {

constexpr int64_t kMostTapsInRun = 11;

// The place among the index's terms of the channel's group, if nothing else depends on the channel.
std::optional<size_t> FindGroupTerm(const Kernel& kernel, const KernelNode& image) {
  const NodeId channels = kernel.outer_loops.back();
  const std::span<const NodeId> terms = kernel[image.operands[0]].operands;
  const auto varies = [&](NodeId term) { return (kernel[term].loops & LoopBit(channels)) != 0; };
  if (std::ranges::count_if(terms, varies) != 1) return std::nullopt;
  const auto term = std::ranges::find_if(terms, varies);
  const KernelNode& quotient = kernel[*term];
  const bool is_group = quotient.kind == KernelNode::Kind::kElementwise &&
                        quotient.opcode == ir::Opcode::kDiv &&
                        kernel.IsCounter(quotient.operands[0], channels) &&
                        kernel[quotient.operands[1]].kind == KernelNode::Kind::kConstant;
  return is_group ? std::optional(term - terms.begin()) : std::nullopt;
}

// The registers hold the sums, a run of the filter and one input.
Schedule ChooseWindowTile(int64_t pixels, int64_t taps, int64_t channels, int native,
                          const Target& target) {
  constexpr int kLeastPixels = 4;
  constexpr int kMostPixels = 7;
  constexpr int kLongRun = 8;
  const bool repeats = taps > kMostTapsInRun;
  const auto depth =
      static_cast<int>(repeats ? std::min(kLongRun, target.vector_registers / 4) : taps);
  const auto pixels_that_fit = [&](int vectors) {
    return (target.vector_registers / vectors) - depth - 1;
  };
  // A long window's pixels are often a filter's taps, whose number does not change.
  const auto most = static_cast<int>(
      repeats || pixels < kLeastPixels ? std::min<int64_t>(pixels, kMostPixels) : kMostPixels);
  const int least = std::min(most, kLeastPixels);
  const int vectors = channels % (2 * native) == 0 && pixels_that_fit(2) >= least ? 2 : 1;
  return {
      .style = Schedule::Style::kWindow,
      .lanes = vectors * native,
      .tile_rows = std::clamp(pixels_that_fit(vectors), least, most),
      .tile_depth = depth,
      .device = CpuSchedule{.last_taps = static_cast<int>(taps % depth), .repeats_taps = repeats}};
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
  if ((!kernel.HasUnitStride(image, channels) && !FindGroupTerm(kernel, image)) ||
      !kernel.HasUnitStride(filter, channels) ||
      (image.guard() >= 0 && (kernel[image.guard()].loops & LoopBit(channels)) != 0)) {
    return std::nullopt;
  }
  return WindowSum{factors->sum, factors->lhs, factors->rhs};
}

bool FitChannels(const Kernel& kernel, const WindowSum& window, Schedule& schedule) {
  const int64_t channels = kernel.Turns(kernel.outer_loops.back());
  schedule.cpu().tail_lanes = channels % schedule.lanes == 0 ? 0 : schedule.lanes;
  if (2 * channels < schedule.lanes) return false;
  const KernelNode& index = kernel[kernel[window.image].operands[0]];
  const std::optional<size_t> term = FindGroupTerm(kernel, kernel[window.image]);
  if (!term) return true;
  const int64_t outputs = kernel[kernel[index.operands[*term]].operands[1]].number.value;
  const int64_t inputs = index.factors[*term].value;
  schedule.cpu().group_outputs = static_cast<int>(outputs);
  schedule.cpu().group_inputs = static_cast<int>(inputs);
  return inputs > 0 && inputs <= outputs &&
         (schedule.lanes % outputs == 0 || outputs % schedule.lanes == 0) &&
         channels % outputs == 0;
}

std::optional<WindowSteps> FindWindowSteps(const Kernel& kernel, const KernelNode& image,
                                           NodeId pixels, NodeId taps) {
  const Number* by_pixel = kernel.StrideAlong(image.operands[0], pixels);
  const Number* by_tap = kernel.StrideAlong(image.operands[0], taps);
  if (by_pixel == nullptr || by_tap == nullptr || by_pixel->value <= 0 || by_tap->value <= 0)
    return std::nullopt;
  const int64_t unit = Gcd(by_pixel->value, by_tap->value);
  const WindowSteps steps{by_pixel->value / unit, by_tap->value / unit};
  // The padding must agree, as it does along one axis.
  const bool is_one_axis = std::ranges::all_of(kernel.nodes, [&](const KernelNode& node) {
    if (node.kind != KernelNode::Kind::kIndex || node.dtype == DType::kInt64) return true;
    const auto factor = [&](NodeId loop) {
      const auto place = std::ranges::find(node.operands, loop) - node.operands.begin();
      return place == std::ssize(node.operands) ? Extent(0) : node.factors[place].value;
    };
    return factor(pixels) * steps.tap == factor(taps) * steps.pixel;
  });
  return is_one_axis ? std::optional(steps) : std::nullopt;
}

std::optional<Work> ScheduleWindow(Kernel& kernel, bool is_contraction, const Target& target) {
  const std::optional<WindowSum> window = FindWindowSum(kernel);
  if (!window || kernel.row_loops.empty()) return std::nullopt;
  const int bytes = ByteWidth(kernel[window->sum].dtype);
  const NodeId pixels = kernel.outer_loops.end()[-2];
  const int64_t channels = kernel.Turns(kernel.outer_loops.back());
  const int64_t taps = kernel.Turns(kernel.row_loops.back());
  const int native = NativeLanes(target, bytes);
  Schedule schedule = ChooseWindowTile(kernel.Turns(pixels), taps, channels, native, target);
  if (!FitChannels(kernel, *window, schedule) ||
      RoundUp(channels, schedule.lanes) * bytes > kZeroBytes)
    return std::nullopt;
  const std::optional<WindowSteps> steps =
      FindWindowSteps(kernel, kernel[window->image], pixels, kernel.row_loops.back());
  const bool shares =
      steps && steps->pixel < schedule.tile_depth && steps->tap < schedule.tile_rows;
  if (!shares && (!is_contraction || schedule.cpu().repeats_taps)) return std::nullopt;
  schedule.tile_columns = shares ? static_cast<int>(steps->pixel) : schedule.tile_depth;
  schedule.cpu().tap_step = shares ? static_cast<int>(steps->tap) : 1;
  const int64_t terms = kernel.Points(kernel.row_loops);
  const int64_t runs = terms / taps * CeilDiv(taps, schedule.tile_depth);
  if (runs * WindowSpan(schedule, schedule.tile_depth) > kMaxWindowAddresses) return std::nullopt;
  kernel.schedule = schedule;

  const int64_t lines = kernel.Points(kernel.outer_loops) / channels / kernel.Turns(pixels);
  const int64_t tiles = lines * CeilDiv(kernel.Turns(pixels), schedule.tile_rows);
  return Work{.items = tiles,
              .cycles = tiles * schedule.tile_rows * CeilDiv(channels, native) * (terms + 4) / 2};
}

}  // namespace frit::cpu
