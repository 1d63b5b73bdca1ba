#include "codegen/backends/cpu/footprint.h"

#include <algorithm>
#include <ranges>

#include "codegen/backends/cpu/product_schedule.h"
#include "codegen/backends/cpu/slide_schedule.h"
#include "codegen/kernel/product.h"
#include "codegen/kernel/tile_transform.h"
#include "runtime/tensor/shape.h"

namespace frit::cpu {

using Kind = KernelNode::Kind;
using Style = Schedule::Style;

namespace {

// Winograd's last step counts an image's points, which its tiles cover. Gives 1 or 2 for such a
// loop, and otherwise 0.
int AxisOfImage(const Kernel& kernel, NodeId loop) {
  if (kernel.schedule.style != Style::kTransform) return 0;
  const TileTransform transform(kernel);
  if (transform.direct < 0) return 0;
  return loop == transform.point_loops[0] ? 1 : (loop == transform.point_loops[1] ? 2 : 0);
}

}  // namespace

std::optional<Footprint> Footprint::Of(const Kernel& kernel, const Target& target) {
  const Schedule& schedule = kernel.schedule;
  const bool is_product = schedule.style == Style::kProduct;
  if (kernel.Has(KernelNode::Kind::kPlace) || (schedule.transposed && !is_product) ||
      kernel.outer_loops.empty()) {
    return std::nullopt;
  }
  std::vector<NodeId> loops = kernel.outer_loops;
  const bool cuts_vector_loop = schedule.style == Style::kMap && !schedule.blocks.empty();
  if (schedule.style != Style::kRows && !cuts_vector_loop) loops.pop_back();
  if (schedule.style == Style::kTransform) {
    const std::span<const NodeId> tiles = TileTransform(kernel).tile_loops;
    loops.assign(tiles.begin(), tiles.end());
  }

  Footprint footprint;
  if (is_product) {
    footprint.line_points_ = kernel.Points({loops.begin() + schedule.batch_loops, loops.end()});
    footprint.pieces_ = schedule.blocks[kStrips].value;
    footprint.long_pieces_ = schedule.blocks[kTallStrips].value;
    footprint.long_points_ = schedule.tile_rows;
    footprint.short_points_ =
        ShortTileRows(target, kernel[FindProduct(kernel)->sum].dtype, schedule);
    if (schedule.transposed) {
      loops.erase(loops.begin(), loops.begin() + schedule.batch_loops);
    } else {
      footprint.repeats_ =
          CeilDiv(kernel.Turns(kernel.outer_loops.back()), schedule.blocks[kBlockColumns].value);
    }
  } else if (schedule.style == Style::kSlide) {
    const int64_t rows = schedule.blocks[kItemRows].value;
    footprint.line_points_ = kernel.Points({loops.end() - (rows > 1 ? 2 : 1), loops.end()});
    footprint.long_points_ = rows * schedule.blocks[kItemPixels].value;
    footprint.long_pieces_ = footprint.pieces_ =
        CeilDiv(footprint.line_points_, footprint.long_points_);
    footprint.repeats_ =
        CeilDiv(kernel.Turns(kernel.outer_loops.back()), schedule.blocks[kItemChannels].value);
  } else if (cuts_vector_loop || schedule.style == Style::kWindow) {
    footprint.line_points_ = kernel.Turns(loops.back());
    footprint.long_points_ =
        cuts_vector_loop ? schedule.blocks[0].value : Extent(schedule.tile_rows);
    footprint.pieces_ = CeilDiv(footprint.line_points_, footprint.long_points_);
    footprint.long_pieces_ = footprint.pieces_;
  }
  footprint.lines_ = kernel.Points(loops) / footprint.line_points_;
  footprint.points_within_ = {kernel.Points(loops)};
  for (const NodeId loop : loops) {
    footprint.points_within_.push_back(footprint.points_within_.back() / kernel.Turns(loop));
  }
  for (const KernelBuffer& buffer : kernel.buffers) {
    footprint.buffers_.push_back({.width = ByteWidth(buffer.dtype), .elements = buffer.elements});
  }
  for (const KernelNode& node : kernel.nodes) {
    if (node.IsAccess()) footprint.AddAccess(kernel, node, loops);
  }
  return footprint;
}

// Loops, and the quotients and remainders that a view takes of them.
std::optional<Footprint::Bounds> Footprint::TermBounds(const Kernel& kernel, NodeId id) {
  const KernelNode& term = kernel[id];
  if (term.kind == Kind::kLoop) return Bounds{0, kernel.Turns(id) - 1};
  const bool divides = term.kind == Kind::kElementwise &&
                       (term.opcode == ir::Opcode::kDiv || term.opcode == ir::Opcode::kRem);
  if (!divides || kernel[term.operands[0]].kind != Kind::kIndex ||
      kernel[term.operands[1]].kind != Kind::kConstant) {
    return std::nullopt;
  }
  const int64_t divisor = kernel[term.operands[1]].number.value;
  if (term.opcode == ir::Opcode::kRem) return Bounds{0, divisor - 1};
  const KernelNode& index = kernel[term.operands[0]];
  int64_t highest = index.number.value;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    const std::optional<Bounds> bounds = TermBounds(kernel, index.operands[i]);
    if (!bounds) return std::nullopt;
    highest += std::max<int64_t>(index.factors[i].value, 0) * bounds->high;
  }
  return Bounds{0, highest / divisor};
}

void Footprint::AddAccess(const Kernel& kernel, const KernelNode& access,
                          const std::vector<NodeId>& loops) {
  BufferUse& use = buffers_[access.buffer];
  const KernelNode& index = kernel[access.operands[0]];
  Pattern pattern{std::vector<int64_t>(loops.size()), {index.number.value, index.number.value}};
  for (size_t i = 0; i < index.operands.size(); ++i) {
    const int64_t factor = index.factors[i].value;
    if (const auto loop = std::ranges::find(loops, index.operands[i]); loop != loops.end()) {
      pattern.strides[loop - loops.begin()] += factor;
    } else if (const int axis = AxisOfImage(kernel, index.operands[i]); axis > 0) {
      const int side = TileTransform(kernel).side;
      pattern.strides[axis] += factor * side;
      (factor < 0 ? pattern.rest.low : pattern.rest.high) += factor * (side - 1);
    } else if (const std::optional<Bounds> bounds = TermBounds(kernel, index.operands[i])) {
      (factor < 0 ? pattern.rest.low : pattern.rest.high) += factor * bounds->high;
    } else {
      use.is_known = false;
    }
  }
  const auto twin = std::ranges::find(use.patterns, pattern.strides, &Pattern::strides);
  if (twin == use.patterns.end()) {
    use.patterns.push_back(std::move(pattern));
    return;
  }
  twin->rest = {std::min(twin->rest.low, pattern.rest.low),
                std::max(twin->rest.high, pattern.rest.high)};
}

int64_t Footprint::FirstPoint(int64_t piece) const {
  const int64_t within = piece % pieces_;
  const int64_t longs = std::min(within, long_pieces_);
  return (piece / pieces_ * line_points_) + (longs * long_points_) +
         ((within - longs) * short_points_);
}

// Over the points from `first` to `last` of the loops from `depth` on.
Footprint::Bounds Footprint::Along(const Pattern& pattern, size_t depth, int64_t first,
                                   int64_t last) const {
  if (depth == pattern.strides.size()) return {};
  const int64_t inner = points_within_[depth + 1];
  const auto turns = [&](int64_t from, int64_t to, int64_t inner_first, int64_t inner_last) {
    const Bounds rest = Along(pattern, depth + 1, inner_first, inner_last);
    const int64_t stride = pattern.strides[depth];
    return Bounds{std::min(from * stride, to * stride) + rest.low,
                  std::max(from * stride, to * stride) + rest.high};
  };
  const auto hull = [](Bounds a, Bounds b) {
    return Bounds{std::min(a.low, b.low), std::max(a.high, b.high)};
  };
  const int64_t from = first / inner;
  const int64_t to = last / inner;
  first -= from * inner;
  last -= to * inner;
  if (from == to || (first == 0 && last == inner - 1)) return turns(from, to, first, last);
  const Bounds ends = hull(turns(from, from, first, inner - 1), turns(to, to, 0, last));
  return to - from == 1 ? ends : hull(ends, turns(from + 1, to - 1, 0, inner - 1));
}

Interval Footprint::Bytes(int buffer, Interval items) const {
  const BufferUse& use = buffers_[buffer];
  if (!use.is_known) return {0, use.elements * use.width};
  const int64_t first = FirstPoint(items.begin / repeats_);
  const int64_t last = FirstPoint(CeilDiv(items.end, repeats_)) - 1;
  Bounds all{use.elements - 1, 0};
  for (const Pattern& pattern : use.patterns) {
    const Bounds bounds = Along(pattern, 0, first, last);
    all = {std::min(all.low, bounds.low + pattern.rest.low),
           std::max(all.high, bounds.high + pattern.rest.high)};
  }
  return {std::max<int64_t>(all.low, 0) * use.width,
          (std::min(all.high, use.elements - 1) + 1) * use.width};
}

Interval Footprint::ItemsThatTouch(int buffer, Interval bytes) const {
  const auto all = std::views::iota(int64_t{0}, items());
  const auto begin = std::ranges::partition_point(
      all, [&](int64_t item) { return Bytes(buffer, {0, item + 1}).end <= bytes.begin; });
  const auto end = std::ranges::partition_point(
      all, [&](int64_t item) { return Bytes(buffer, {item, items()}).begin < bytes.end; });
  return {*begin, *end};
}

}  // namespace frit::cpu
