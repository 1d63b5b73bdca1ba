#include "codegen/backends/cpu/chains.h"

#include <algorithm>
#include <ranges>

#include "codegen/backends/cpu/footprint.h"
#include "codegen/backends/cpu/product_schedule.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/product.h"
#include "runtime/tensor/buffer.h"

namespace frit::cpu {
namespace {

constexpr int64_t kMinStripes = 12;
constexpr int64_t kMaxStripes = 4096;
constexpr size_t kMaxLinks = 8;
// A thread's first stripe also makes what it shares with the one before.
constexpr double kMaxColdWork = 2;

struct ChainStep {
  const PathLink* link;
  Footprint footprint;
};

bool IsTransform(const ChainStep& stage) {
  return stage.link->kernel->schedule.style == Schedule::Style::kTransform;
}

// What it takes to run the stages in so many stripes. They come last first.
class Cut {
 public:
  Cut(std::span<const ChainStep> stages, int64_t count) : stages_(stages), count_(count) {}

  int64_t count() const { return count_; }

  // For each stage; or empty, if some stage would have nothing to do.
  std::vector<Stripe> StripeAt(int64_t number) const {
    Interval items{Boundary(number), Boundary(number + 1)};
    if (items.size() <= 0) return {};
    std::vector<Stripe> stripes = {{items.begin, items.end}};
    for (size_t i = 1; i < stages_.size(); ++i) {
      const Handoff& handoff = stages_[i].link->handoff;
      const Interval read = stages_[i - 1].footprint.Bytes(handoff.to, items);
      items = stages_[i].footprint.ItemsThatTouch(handoff.from, read);
      if (items.size() <= 0) return {};
      const Interval written = stages_[i].footprint.Bytes(handoff.from, items);
      const int64_t first = std::min(read.begin, written.begin);
      stripes.push_back({items.begin, items.end, first - (first % kBufferAlignment),
                         std::max(read.end, written.end)});
    }
    return stripes;
  }

  struct Cost {
    int64_t private_bytes = 0;
    int64_t shared_bytes = 0;  // Weights and the like, which every stripe reads again.
    double work = 0;           // As a multiple of an even share.
  };

  // Of one stripe, judged by the middle one.
  Cost Estimate() const {
    const std::vector<Stripe> stripes = StripeAt(count_ / 2);
    if (stripes.empty()) return {.work = kMaxColdWork + 1};
    Cost cost;
    double all_cycles = 0;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const auto& [link, footprint] = stages_[i];
      const Interval items{stripes[i].begin, stripes[i].end};
      cost.private_bytes += stripes[i].end_byte - stripes[i].first_byte;
      for (int buffer = 0; buffer < std::ssize(link->kernel->buffers); ++buffer) {
        const int64_t touched = footprint.Bytes(buffer, items).size();
        const int64_t whole = footprint.Bytes(buffer, {0, footprint.items()}).size();
        if (2 * touched > whole) cost.shared_bytes += touched;
      }
      const auto cycles = static_cast<double>(link->step->work.cycles);
      all_cycles += cycles;
      cost.work +=
          cycles * static_cast<double>(items.size()) / static_cast<double>(footprint.items());
    }
    cost.work *= static_cast<double>(count_) / all_cycles;
    return cost;
  }

 private:
  // The last stage's first item in that stripe. Tiles are cut where the strips that feed them are,
  // as half a strip is too much to make twice or to move.
  int64_t Boundary(int64_t number) const {
    const Footprint& last = stages_[0].footprint;
    if (!IsTransform(stages_[0]) || number == count_) return last.items() * number / count_;
    const auto& [link, feeder] = stages_[1];
    const int64_t strip = feeder.items() * number / count_;
    const Interval rest = feeder.Bytes(link->handoff.from, {strip, feeder.items()});
    return last.ItemsThatTouch(link->handoff.to, rest).begin;
  }

  std::span<const ChainStep> stages_;
  int64_t count_;
};

// The fewest stripes that fit in cache, if there is such a cut and it pays.
std::optional<int64_t> CountStripes(std::span<const ChainStep> stages, const Target& target) {
  int64_t passed_bytes = 0;
  for (const ChainStep& stage : stages.subspan(1)) passed_bytes += stage.link->handoff.bytes;
  const bool is_winograd = IsTransform(stages[0]);
  const int64_t room = target.l2_bytes / (is_winograd ? 4 : 2);
  const int64_t most = std::min(stages[is_winograd ? 1 : 0].footprint.items(), kMaxStripes);
  for (int64_t count = RoundUp(std::max(kMinStripes, passed_bytes / room), 2); count <= most;
       count += RoundUp(count / 4, 2)) {
    const Cut::Cost cost = Cut(stages, count).Estimate();
    if (cost.work > kMaxColdWork) break;
    if (cost.private_bytes > room) continue;
    if (is_winograd) return count;  // Its layout was chosen for weights that stay.
    const bool all_stays = cost.private_bytes + cost.shared_bytes <= target.l2_bytes * 3 / 4;
    if (all_stays || cost.shared_bytes * count <= passed_bytes) return count;
    break;
  }
  return std::nullopt;
}

// The runner slides each stage's memory forward from one stripe to the next.
bool Follows(const Stripe& before, const Stripe& stripe) {
  return stripe.begin >= before.begin && stripe.end >= before.end &&
         stripe.first_byte >= before.first_byte && stripe.end_byte >= before.end_byte;
}

void Join(std::span<const ChainStep> stages, int64_t count) {
  std::vector<std::vector<Stripe>> by_stage(stages.size());
  for (int64_t number = 0; number < count; ++number) {
    const std::vector<Stripe> stripes = Cut(stages, count).StripeAt(number);
    if (stripes.empty()) return;
    for (size_t i = 0; i < stages.size(); ++i) {
      if (number > 0 && !Follows(by_stage[i].back(), stripes[i])) return;
      by_stage[i].push_back(stripes[i]);
    }
  }
  for (size_t i = 0; i < stages.size(); ++i) {
    const auto& [link, footprint] = stages[i];
    link->step->stripes = std::move(by_stage[i]);
    link->step->work.items = footprint.items();
    if (i > 0) link->step->handoff = link->handoff;
    Kernel& kernel = *link->kernel;
    if (i + 1 < stages.size()) kernel.schedule.cpu().streams = false;
    if (kernel.schedule.style != Schedule::Style::kProduct) continue;
    link->step->work.weights = {};
    PutStripsOutermost(kernel.schedule, kernel.Turns(kernel.outer_loops.back()));
  }
}

// A product in a chain reads all of its right operand for each strip.
bool HasLargeRightOperand(const Kernel& kernel, const Target& target) {
  if (kernel.schedule.style != Schedule::Style::kProduct) return false;
  const int64_t elements =
      kernel.Points(kernel.row_loops) * kernel.Turns(kernel.outer_loops.back());
  return elements * ByteWidth(kernel[FindProduct(kernel)->rhs].dtype) > target.l2_bytes / 2;
}

bool CanHandOver(const ChainStep& writer, const ChainStep& reader) {
  const Handoff& handoff = writer.link->handoff;
  const Kernel& kernel = *reader.link->kernel;
  // A tile reads to the end of a panel, which is beyond its footprint.
  const bool is_panels = kernel.schedule.style == Schedule::Style::kProduct &&
                         kernel[FindProduct(kernel)->rhs].buffer == handoff.to;
  return !is_panels && writer.footprint.IsKnown(handoff.from) &&
         reader.footprint.IsKnown(handoff.to);
}

// Its three steps are a chain of their own, or are in none.
bool KeepsWinogradApart(std::span<const ChainStep> stages) {
  if (!IsTransform(stages[0])) return !IsTransform(stages.back());
  const Schedule& middle = stages[1].link->kernel->schedule;
  return middle.style == Schedule::Style::kProduct && middle.transposed &&
         (stages.size() == 2 || (stages.size() == 3 && IsTransform(stages[2])));
}

// Grows a chain back from the end of the path, and returns how many links it took.
size_t FormLastChain(std::span<const PathLink> path, const Target& target) {
  std::vector<ChainStep> stages;
  int64_t count = 0;
  for (const PathLink& link : std::views::reverse(path.last(std::min(path.size(), kMaxLinks)))) {
    const bool is_last = stages.empty();
    const bool is_worth_it = is_last || link.handoff.bytes >= target.l2_bytes;
    if (!is_worth_it || HasLargeRightOperand(*link.kernel, target)) break;
    std::optional<Footprint> footprint = Footprint::Of(*link.kernel, target);
    if (!footprint) break;
    stages.push_back({&link, *std::move(footprint)});
    if (is_last) continue;

    const std::optional<int64_t> stripes =
        KeepsWinogradApart(stages) && CanHandOver(stages.back(), stages.end()[-2])
            ? CountStripes(stages, target)
            : std::nullopt;
    if (!stripes) {
      stages.pop_back();
      break;
    }
    count = *stripes;
  }
  if (stages.size() > 1) Join(stages, count);
  return std::max<size_t>(stages.size(), 1);
}

}  // namespace

void FormChains(std::span<const PathLink> path, const Target& target) {
  while (path.size() > 1) path = path.first(path.size() - FormLastChain(path, target));
}

}  // namespace frit::cpu
