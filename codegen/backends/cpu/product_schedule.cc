#include "codegen/backends/cpu/product_schedule.h"

#include <algorithm>
#include <bit>

#include "codegen/backends/cpu/multipliers.h"
#include "codegen/backends/cpu/packing.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/product.h"

namespace frit::cpu {
namespace {

using Kind = KernelNode::Kind;

// Two pipes of latency four.
constexpr int kSumsInFlight = 8;
constexpr int64_t kTileOverheadCycles = 40;
constexpr int64_t kMaskedRowCycles = 24;
// Beside a deeper sum, the gain is not worth the code.
constexpr int64_t kMostDepthToFinishTiles = 256;
constexpr int64_t kMinGroupStrips = 32;
constexpr int64_t kMinStripsToHalve = 16;

// Whether a whole panel can be read with vector loads, its unused columns included.
bool IsPanel(const Kernel& kernel, const KernelNode& load, NodeId column_loop, int width, int terms,
             bool overlaps) {
  const KernelNode& index = kernel[load.operands[0]];
  int64_t last = index.number.value;
  bool has_lanes = false;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    const KernelNode& term = kernel[index.operands[i]];
    const int64_t factor = index.factors[i].value;
    int64_t extent = term.number.value;
    if (index.operands[i] == column_loop) {
      if (factor != terms) return false;
      has_lanes = true;
      if (!overlaps) extent = RoundUp(extent, width);
    } else if (term.kind != Kind::kLoop) {
      // Only the column's quotient and remainder by the panel's width, which packing gives.
      if (term.loops != LoopBit(column_loop) || term.operands.size() != 2) return false;
      if (!kernel.IsCounter(term.operands[0], column_loop) ||
          kernel[term.operands[1]].number.value != width)
        return false;
      const bool is_lane = term.opcode == ir::Opcode::kRem;
      if (is_lane && factor != terms) return false;
      has_lanes = has_lanes || is_lane;
      extent = is_lane ? Extent(width) : CeilDiv(kernel.Turns(column_loop), width);
    }
    last += std::max<int64_t>(factor, 0) * (extent - 1);
  }
  return has_lanes && load.guard() < 0 && last < kernel.buffers[load.buffer].elements;
}

// Whether a last, partial panel could start early, as it can unless it is packed.
// If it is the only one, its last vector does.
bool CanOverlapPanels(const Kernel& kernel, const Product& product, const Target& target) {
  const int64_t columns = kernel.Turns(kernel.outer_loops.back());
  return columns > NativeLanes(target, ByteWidth(kernel[product.sum].dtype)) &&

         kernel.HasUnitStride(kernel[product.rhs], kernel.outer_loops.back());
}

bool LiesInPanels(const Kernel& kernel, const Product& product, int width) {
  const Number* step =
      kernel.StrideAlong(kernel[product.rhs].operands[0], DepthLoop(kernel, product));
  return step != nullptr && step->Is(int64_t{width} * TermsPerStep(kernel, product));
}

// Whether the terms that a lane takes at a step lie side by side, and a step is one row of a panel.
bool HasWholeLanes(const Kernel& kernel, const Product& product, int width) {
  const int terms = TermsPerStep(kernel, product);
  if (terms == 1) return true;
  const NodeId within = kernel.row_loops.back();
  const KernelNode& lhs = kernel[product.lhs];
  if (kernel.row_loops.size() < 2 || kernel.Turns(within) != terms ||
      !kernel.HasUnitStride(lhs, within) || !kernel.HasUnitStride(kernel[product.rhs], within) ||
      (lhs.guard() >= 0 && (kernel[lhs.guard()].loops & LoopBit(within)) != 0))
    return false;
  return LiesInPanels(kernel, product, width);
}

// Whether the tile's innermost loop need only step two pointers.
bool CanTile(const Kernel& kernel, const Product& product, int width, bool overlaps) {
  if (!HasWholeLanes(kernel, product, width)) return false;
  const NodeId depth_loop = DepthLoop(kernel, product);
  const KernelNode& lhs = kernel[product.lhs];
  const Number* stride = kernel.StrideAlong(lhs.operands[0], depth_loop);
  if (stride == nullptr) return false;
  if (lhs.guard() >= 0) {
    const int64_t run = kernel.Turns(depth_loop) * stride->value * ByteWidth(lhs.dtype);
    if ((kernel[lhs.guard()].loops & LoopBit(depth_loop)) != 0 || run < 0 || run > kZeroBytes) {
      return false;
    }
  }
  return IsPanel(kernel, kernel[product.rhs], kernel.outer_loops.back(), width,
                 TermsPerStep(kernel, product), overlaps);
}

bool PacksOnTheWay(const Kernel& kernel, const Product& product, const Target& target) {
  const KernelNode& rhs = kernel[product.rhs];
  const NodeId columns = kernel.outer_loops.back();
  if (kernel.row_loops.size() != 1 || HasNarrowFactors(kernel, product) ||
      !kernel.HasUnitStride(rhs, columns))
    return false;
  const Number* stride = kernel.StrideAlong(rhs.operands[0], kernel.row_loops[0]);
  std::vector<NodeId> rows = kernel.outer_loops;
  std::erase_if(rows, [&](NodeId loop) { return (rhs.loops & LoopBit(loop)) != 0; });
  return stride != nullptr && ChoosePacking({rhs.dtype, kernel.Points(rows), kernel.Turns(columns),
                                             kernel.Points(kernel.row_loops), stride->value},
                                            target) == Packing::kOnTheWay;
}

struct Panels {
  int width;
  bool overlap = false;  // See CanOverlapPanels.
  bool are_packed_on_the_way = false;
};

// Goes by how the right operand lies, and notes in the schedule if that is in pairs. Gives nothing
// if tiles cannot read it.
std::optional<Panels> ChoosePanels(Kernel& kernel, const Product& product, const Target& target) {
  const DType dtype = kernel[product.sum].dtype;
  const int64_t columns = kernel.Turns(kernel.outer_loops.back());
  const int paired =
      PairedPanelColumns(target, kernel[product.lhs].dtype, kernel[product.rhs].dtype, columns);
  kernel.schedule.cpu().sums_pairs = paired > 0;
  if (paired > 0 && CanTile(kernel, product, paired, false)) return Panels{paired};
  kernel.schedule.cpu().sums_pairs = false;

  const bool overlaps = CanOverlapPanels(kernel, product, target);
  const int of_weights = WeightPanelColumns(target, dtype, columns);
  if (CanTile(kernel, product, of_weights, false) && LiesInPanels(kernel, product, of_weights))
    return Panels{of_weights, overlaps && columns >= of_weights};
  Panels panels{PanelColumns(target, dtype, columns), overlaps,
                PacksOnTheWay(kernel, product, target)};
  if (panels.are_packed_on_the_way &&
      kernel.Points(kernel.row_loops) * panels.width * ByteWidth(dtype) > kMaxPackedBytes)
    panels.width = 2 * NativeLanes(target, ByteWidth(dtype));
  if (columns < panels.width && CanTile(kernel, product, panels.width, false) &&
      LiesInPanels(kernel, product, panels.width))
    panels.overlap = false;  // It is padded.
  return CanTile(kernel, product, panels.width, panels.overlap) ? std::optional(panels)
                                                                : std::nullopt;
}

// Whether the epilogue takes few instructions and registers, and moves only whole vectors.
bool HasLightEpilogue(const Kernel& kernel, const Product& product) {
  constexpr int kMostCost = 8;
  const NodeId columns = kernel.outer_loops.back();
  std::vector<bool> is_needed(kernel.size());
  int cost = 0;
  for (NodeId id = kernel.size() - 1; id >= 0; --id) {
    const KernelNode& node = kernel[id];
    if (id == product.sum || (!node.IsSink() && !is_needed[id])) continue;
    for (const NodeId operand : node.operands) is_needed[operand] = true;
    if (node.kind == Kind::kCheck) return false;
    // From distant memory, whole rows arrive sooner than a tile's short pieces do.
    if (node.kind == Kind::kLoad &&
        3 * kernel.buffers[node.buffer].elements * ByteWidth(node.dtype) > kLargestCachedBytes)
      return false;
    if (node.IsAccess() && (node.loops & LoopBit(columns)) != 0 &&
        (node.guard() >= 0 || !kernel.HasUnitStride(node, columns)))
      return false;
    if (node.loops != 0) cost += NodeCost(node);
  }
  return cost <= kMostCost;
}

// A vector times a wide matrix that is not packed. Reading that row by row is much faster.
bool WalksColumnsOnce(const Kernel& kernel, const Product& product) {
  constexpr int64_t kLeapBytes = 512;
  const KernelNode& rhs = kernel[product.rhs];
  const Number* leap = kernel.StrideAlong(rhs.operands[0], kernel.row_loops.back());
  return leap != nullptr && leap->value * ByteWidth(rhs.dtype) >= kLeapBytes &&
         std::ranges::all_of(kernel.outer_loops,
                             [&](NodeId loop) { return (rhs.loops & LoopBit(loop)) != 0; });
}

// Whether each row has all its batches together, in the left operand and in every result.
bool InterleavesBatches(const Kernel& kernel, const Product& product) {
  const ProductLoops loops(kernel);
  const auto is_interleaved = [&](const KernelNode& access) {
    const Number* batch = kernel.StrideAlong(access.operands[0], loops.batches.front());
    const Number* row = kernel.StrideAlong(access.operands[0], loops.rows.back());
    return batch != nullptr && row != nullptr && batch->value > 0 && batch->value < row->value;
  };
  return !loops.batches.empty() && !loops.rows.empty() && is_interleaved(kernel[product.lhs]) &&
         std::ranges::all_of(kernel.nodes, [&](const KernelNode& node) {
           return node.kind != Kind::kStore || is_interleaved(node);
         });
}

struct Strips {
  int64_t count;
  int64_t tall;
};

// Covers the rows with the least to spare, and then with the fewest short strips.
Strips CoverRows(int64_t rows, int tall_rows, int short_rows) {
  Strips best{CeilDiv(rows, tall_rows), CeilDiv(rows, tall_rows)};
  int64_t least = best.count * tall_rows;
  for (int64_t shorts = 1; short_rows > 0 && shorts < tall_rows; ++shorts) {
    const int64_t tall = CeilDiv(std::max<int64_t>(rows - (shorts * short_rows), 0), tall_rows);
    const int64_t covered = (tall * tall_rows) + (shorts * short_rows);
    if (covered >= least) continue;
    least = covered;
    best = {tall + shorts, tall};
  }
  return best;
}

// The size of the fewest equal parts of `total` that are at most `most`.
int64_t EvenPart(int64_t total, int64_t most) { return CeilDiv(total, CeilDiv(total, most)); }

void ChooseTile(Schedule& schedule, const ProductShape& shape, int native, int vectors,
                int most_rows) {
  const int width = RoundUp(schedule.tile_columns, native);
  // LLVM splits only powers of two into whole registers.
  schedule.lanes = width % (2 * native) == 0 ? 2 * native : native;
  // The columns of a batch of products are often a sequence, whose next length would need a tail.
  schedule.cpu().tail_lanes = shape.columns % width == 0 && shape.batches == 1 ? 0 : schedule.lanes;
  schedule.tile_rows =
      shape.rows * vectors < kSumsInFlight ? static_cast<int>(shape.rows) : most_rows;
}

struct Region {
  int64_t start = 0;
  int64_t bytes = 0;
};

// The next batch's part of an operand, if that is dense and would stay in L2.
Region NextBatch(const Kernel& kernel, const KernelNode& load, int64_t elements,
                 const Target& target) {
  if (kernel.schedule.batch_loops == 0) return {};
  const Number* stride =
      kernel.StrideAlong(load.operands[0], kernel.outer_loops[kernel.schedule.batch_loops - 1]);
  const int64_t bytes = elements * ByteWidth(load.dtype);
  if (stride == nullptr || !stride->Is(elements) || bytes > target.l2_bytes / 3) return {};
  return {bytes, bytes};
}

// For a right operand that is read where it lies. Each strip walks down the next block's rows, and
// starts a row lower and a little further right than the one before.
bool AddStridedPrefetchers(Kernel& kernel, const Product& product, const ProductShape& shape) {
  // More strips share the wait for a block, and would lose more to the prefetches than that.
  constexpr int64_t kMostStrips = 8;
  constexpr int64_t kLeastDepth = 64;
  std::vector<Number>& blocks = kernel.schedule.blocks;
  const int64_t strips = blocks[kGroupStrips].value;
  const int64_t columns = blocks[kBlockColumns].value;
  const int64_t panels = columns / kernel.schedule.tile_columns;
  if (kernel.row_loops.size() > 1 || (strips > kMostStrips && !kernel.schedule.cpu().packs) ||
      shape.depth < kLeastDepth || panels > kDepthUnroll)
    return false;
  const KernelNode& rhs = kernel[product.rhs];
  const int bytes = ByteWidth(rhs.dtype);
  const int64_t row = kernel.StrideAlong(rhs.operands[0], kernel.row_loops[0])->value * bytes;
  const int64_t half = columns * bytes / 2;
  blocks.push_back({0});
  for (const int64_t start : {2 * half, 3 * half})
    blocks.insert(blocks.end(), {{start}, {row + (half / strips)}, {kDepthUnroll / panels * row}});
  return true;
}

void AddPrefetchers(Kernel& kernel, const Product& product, const ProductShape& shape,
                    const Target& target) {
  std::vector<Number>& blocks = kernel.schedule.blocks;
  const int64_t columns = blocks[kBlockColumns].value;
  const KernelNode& rhs = kernel[product.rhs];
  const bool is_packed = LiesInPanels(kernel, product, kernel.schedule.tile_columns);
  if (!is_packed && columns < shape.columns && AddStridedPrefetchers(kernel, product, shape))
    return;
  Region right;
  if (is_packed && (shape.batches > 1 || columns < shape.columns)) {
    right.start = right.bytes = columns * shape.depth * ByteWidth(rhs.dtype);
  } else if (columns == shape.columns) {
    right = NextBatch(kernel, rhs, columns * shape.depth, target);
  }
  Region left;
  if (columns >= shape.columns && blocks[kGroupStrips].value >= kDepthUnroll) {
    left = NextBatch(kernel, kernel[product.lhs], shape.rows * shape.depth, target);
  }
  blocks.push_back({left.bytes > 0 ? 1 : 0});
  if (left.bytes == 0) {
    right.bytes /= 2;
    left = {right.start + right.bytes, right.bytes};
  }
  for (const Region& region : {right, left}) {
    const int64_t share = region.bytes / blocks[kGroupStrips].value;
    blocks.insert(blocks.end(),
                  {{region.start}, {share}, {CeilDiv(share, blocks[kStripTurns].value)}});
  }
}

}  // namespace

int TermsPerStep(const Kernel& kernel, const Product& product) {
  return kernel.schedule.cpu().sums_pairs ? 2 : TermsPerLane(kernel[product.lhs].dtype);
}

int VectorsPerRow(const Target& target, DType dtype, const Schedule& schedule) {
  return schedule.tile_columns * (schedule.cpu().sums_pairs ? 2 : 1) /
         NativeLanes(target, ByteWidth(dtype));
}

NodeId DepthLoop(const Kernel& kernel, const Product& product) {
  return kernel.row_loops.end()[TermsPerStep(kernel, product) == 1 ? -1 : -2];
}

int ShortTileRows(const Target& target, DType dtype, const Schedule& schedule) {
  const int vectors = VectorsPerRow(target, dtype, schedule);
  const auto rows = static_cast<int>(CeilDiv(kSumsInFlight, vectors));
  return rows < schedule.tile_rows ? rows : 0;
}

void PutStripsOutermost(Schedule& schedule, int64_t columns) {
  if (schedule.transposed || columns <= schedule.blocks[kBlockColumns].value) return;
  schedule.blocks[kGroupStrips] = {1};
  std::ranges::fill(std::span(schedule.blocks).subspan(kPrefetchers), Number{0});
}

std::optional<Work> ScheduleProduct(Kernel& kernel, const Target& target) {
  const std::optional<Product> product = FindProduct(kernel);
  if (!product) return std::nullopt;
  const DType dtype = kernel[product->sum].dtype;
  const DType left = kernel[product->lhs].dtype;
  const DType right = kernel[product->rhs].dtype;
  const Multiplier multiplier = MultiplierFor(left, right, target);
  if (multiplier == Multiplier::kNone) return std::nullopt;
  if (WalksColumnsOnce(kernel, *product)) return std::nullopt;
  const std::optional<Panels> chosen = ChoosePanels(kernel, *product, target);
  if (!chosen) return std::nullopt;
  const auto [width, overlaps, packs] = *chosen;

  const ProductShape shape = ArrangeProduct(kernel, *product);
  Schedule& schedule = kernel.schedule;
  schedule.tile_columns = width;
  const int vectors = VectorsPerRow(target, dtype, schedule);
  ChooseTile(schedule, shape, NativeLanes(target, ByteWidth(dtype)), vectors,
             MaxTileRows(target, vectors, ScratchRegisters(multiplier, dtype, target)));
  schedule.cpu().overlaps_panels = overlaps && schedule.cpu().tail_lanes > 0;
  schedule.cpu().finishes_tiles =
      shape.depth <= kMostDepthToFinishTiles && HasLightEpilogue(kernel, *product) &&
      (schedule.cpu().tail_lanes == 0 || (target.HasMaskedMoves() && !overlaps));
  schedule.cpu().packs = packs;
  // A tile too small to hide the latency of its sums. Whether wide weights get one at all, and how
  // wide it is, depends on the target.
  const bool is_small = target.sums_portably
                            ? schedule.tile_rows == 1 && right != dtype && left == dtype
                            : schedule.tile_rows * vectors <= 2;
  schedule.cpu().ways = is_small ? kDepthUnroll : 1;
  const Strips strips =
      CoverRows(shape.rows, schedule.tile_rows, ShortTileRows(target, dtype, schedule));

  // L2 holds a block, the next one as it arrives, and a group's rows.
  const int64_t panels = CeilDiv(shape.columns, width);
  const int64_t panel_bytes = shape.depth * width * ByteWidth(right);
  const int64_t block_bytes = std::min(target.l2_bytes / 4, packs ? kMaxPackedBytes : INT64_MAX);
  const int64_t block_panels =
      EvenPart(panels, std::clamp<int64_t>(block_bytes / panel_bytes, 1, kMaxBlockColumns / width));
  const int64_t blocks = CeilDiv(panels, block_panels);
  // Overlapping windows share memory.
  const int64_t lhs_elements = kernel.buffers[kernel[product->lhs].buffer].elements;
  const int64_t strip_bytes = std::min(shape.depth, CeilDiv(lhs_elements, shape.rows)) *
                              ByteWidth(left) * schedule.tile_rows;
  int64_t groups =
      CeilDiv(strips.count, std::max(target.l2_bytes / 2 / strip_bytes, kMinGroupStrips));
  // Threads that divide the rows rather than the columns keep their activations to themselves.
  if (strips.count >= kMinStripsToHalve) groups = RoundUp(groups, 2);
  const int64_t group = blocks == 1 ? strips.count : CeilDiv(strips.count, groups);

  schedule.blocks = {
      {strips.count},
      {strips.tall},
      {group},
      {block_panels * width},
      {block_panels * CeilDiv(shape.depth / TermsPerStep(kernel, *product), kDepthUnroll)}};
  schedule.transposed = InterleavesBatches(kernel, *product) &&
                        SuitsStripes(shape.batches * panels * panel_bytes, target) &&
                        strips.count >= kMinStripsToHalve;
  if (!schedule.transposed) AddPrefetchers(kernel, *product, shape, target);

  const int64_t tile_cycles = (shape.depth / TermsPerStep(kernel, *product) *
                               std::max(kSumsInFlight, schedule.tile_rows * vectors) / 2) +
                              kTileOverheadCycles +
                              (shape.columns < width ? schedule.tile_rows * kMaskedRowCycles : 0);
  const int64_t items = shape.batches * CeilDiv(strips.count, group) * blocks * group;
  Work work{.items = schedule.transposed ? strips.count : items,
            .cycles = shape.batches * panels *
                      ((strips.count * tile_cycles) + (panel_bytes / kMemoryBytesPerCycle))};
  if (!schedule.transposed && LiesInPanels(kernel, *product, width)) {
    work.weights = {.buffer = kernel[product->rhs].buffer,
                    .count = blocks,
                    .items = group,
                    .bytes = block_panels * panel_bytes,
                    .batch_items = items / shape.batches,
                    .batch_bytes = panels * panel_bytes};
  }
  return work;
}

}  // namespace frit::cpu
