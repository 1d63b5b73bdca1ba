#include "codegen/cpu/schedule.h"

#include <algorithm>
#include <bit>

#include "codegen/cpu/tuning.h"
#include "codegen/kernel/product.h"
#include "codegen/kernel/stages.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;
using Style = Schedule::Style;

// Enough for a work item to repay finding its place.
constexpr int64_t kCyclesPerItem = 2048;
constexpr int64_t kMemoryBytesPerCycle = 16;
// In instructions: starting a loop, and combining a vector's lanes.
constexpr double kLoopCost = 6;
constexpr double kCombineLanesCost = 10;
// A body this small needs more vectors in flight to hide the latency of its sums.
constexpr int kSmallBodyCost = 12;

// Whether a whole panel can be read with vector loads, its unused columns included.
bool IsPanel(const Kernel& kernel, const KernelNode& load, NodeId column_loop, int width) {
  const KernelNode& index = kernel[load.operands[0]];
  int64_t last = index.number.value;
  bool has_lanes = false;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    const KernelNode& term = kernel[index.operands[i]];
    const int64_t factor = index.factors[i].value;
    int64_t extent = term.number.value;
    if (index.operands[i] == column_loop) {
      if (factor != 1) return false;
      has_lanes = true;
      extent = RoundUp(extent, width);
    } else if (term.kind != Kind::kLoop) {
      // Only the column's quotient and remainder by the panel's width, which packing gives.
      if (term.loops != LoopBit(column_loop) || term.operands.size() != 2) return false;
      const KernelNode& column = kernel[term.operands[0]];
      if (column.kind != Kind::kIndex || column.number.value != 0 ||
          column.operands[0] != column_loop || column.operands.size() != 1 ||
          column.factors[0].value != 1 || kernel[term.operands[1]].number.value != width) {
        return false;
      }
      const bool is_lane = term.opcode == ir::Opcode::kRem;
      if (is_lane && factor != 1) return false;
      has_lanes = has_lanes || is_lane;
      extent = is_lane ? width : CeilDiv(kernel.Extent(column_loop), width);
    }
    last += std::max<int64_t>(factor, 0) * (extent - 1);
  }
  return has_lanes && load.guard() < 0 && last < kernel.buffers[load.buffer].elements;
}

// Whether the tile's innermost loop need only step two pointers.
bool CanTile(const Kernel& kernel, const Product& product, int width) {
  const NodeId depth_loop = kernel.row_loops.back();
  const KernelNode& lhs = kernel[product.lhs];
  const Number* stride = kernel.StrideAlong(lhs.operands[0], depth_loop);
  if (stride == nullptr) return false;
  if (lhs.guard() >= 0) {
    const int64_t run = kernel.Extent(depth_loop) * stride->value * ByteWidth(lhs.dtype);
    if ((kernel[lhs.guard()].loops & LoopBit(depth_loop)) != 0 || run < 0 ||
        run > cpu::kZeroBytes) {
      return false;
    }
  }
  return IsPanel(kernel, kernel[product.rhs], kernel.outer_loops.back(), width);
}

Work ScheduleProduct(Kernel& kernel, const Product& product, int width, const Target& target) {
  const ProductShape shape = ArrangeProduct(kernel, product);
  const int bytes = ByteWidth(kernel[product.sum].dtype);
  const int vectors = width / cpu::NativeLanes(target, bytes);
  Schedule& schedule = kernel.schedule;
  schedule.tile_columns = width;
  // LLVM splits only powers of two into whole registers.
  schedule.lanes = std::has_single_bit<unsigned>(width) ? width : width / vectors;
  schedule.tail_lanes = shape.columns % width == 0 ? 0 : schedule.lanes;
  schedule.tile_rows = std::min<int64_t>(shape.rows, cpu::MaxTileRows(target, vectors));

  // A block of rows stays in L2 while the panels pass over it. Overlapping windows share memory.
  const int64_t lhs_elements = kernel.buffers[kernel[product.lhs].buffer].elements;
  const int64_t row_bytes = std::min(shape.depth, CeilDiv(lhs_elements, shape.rows)) * bytes;
  const int64_t rhs_bytes = shape.depth * shape.columns * bytes;
  const int64_t tiles = CeilDiv(shape.rows, schedule.tile_rows);
  // If the panels stay in cache too, short blocks cost nothing and keep the stores together.
  const int64_t budget =
      rhs_bytes <= target.l2_bytes / 2 ? target.l1_bytes / 2 : target.l2_bytes / 2;
  const int64_t most_tiles = std::clamp<int64_t>(budget / (row_bytes * schedule.tile_rows), 4, 48);
  const int64_t block_tiles = CeilDiv(tiles, CeilDiv(tiles, most_tiles));
  schedule.blocks = {{block_tiles * schedule.tile_rows}};

  const int64_t panels = CeilDiv(shape.columns, width);
  const int64_t tile_cycles = (shape.depth + 8) * std::max(4, schedule.tile_rows * vectors / 2);
  return {.items = shape.batches * CeilDiv(tiles, block_tiles) * panels,
          .cycles = shape.batches *
                    ((tiles * panels * tile_cycles) + (rhs_bytes / kMemoryBytesPerCycle))};
}

int KernelLanes(const Kernel& kernel, const Target& target) {
  int widest = 1;
  for (const KernelNode& node : kernel.nodes) {
    if (node.IsAccess() || IsFloat(node.dtype)) widest = std::max(widest, ByteWidth(node.dtype));
  }
  const bool has_floats =
      std::ranges::any_of(kernel.nodes, [](const KernelNode& node) { return IsFloat(node.dtype); });
  // Wide indices beside floats are few, and should not halve the floats' vectors.
  const bool has_doubles = std::ranges::any_of(
      kernel.nodes, [](const KernelNode& node) { return node.dtype == DType::kFloat64; });
  return cpu::NativeLanes(target, has_floats && !has_doubles ? 4 : std::max(widest, 2));
}

// The instructions that a kernel would run, if its lanes ran along `loop`; -1 for none.
double VectorCost(const Kernel& kernel, NodeId loop, int lanes) {
  const LoopSet row_loops = kernel.RowLoopSet();
  const LoopSet bit = loop < 0 ? 0 : LoopBit(loop);
  const bool along_row = (row_loops & bit) != 0;
  const int64_t extent = loop < 0 ? 1 : kernel.Extent(loop);
  const double per_lane = static_cast<double>(CeilDiv(extent, lanes)) / static_cast<double>(extent);
  const auto outer = static_cast<double>(kernel.Points(kernel.outer_loops));
  const double all = outer * static_cast<double>(kernel.Points(kernel.row_loops));

  double cost = (along_row ? all : outer) / static_cast<double>(extent) * kLoopCost;
  for (const KernelNode& node : kernel.nodes) {
    const bool in_row = (node.loops & row_loops) != 0 || node.kind == Kind::kReduce;
    const bool varies = (node.loops & bit) != 0;
    double runs = in_row ? all : outer;
    if (in_row || !along_row) runs *= varies || in_row ? per_lane : 1 / static_cast<double>(extent);
    if (node.IsAccess() && varies && !kernel.HasUnitStride(node, loop)) {
      // Lane by lane, and a store that leaps also wastes most of each cache line.
      runs *= (node.kind == Kind::kStore ? 3 : 2) / per_lane;
    }
    cost += runs * NodeCost(node);
    if (node.kind == Kind::kReduce && along_row) cost += outer * kCombineLanesCost;
  }
  return cost;
}

// Moves the cheapest loop to the end of its nest, and returns its cost.
double ChooseVectorLoop(Kernel& kernel, int lanes) {
  NodeId best = -1;
  double best_cost = VectorCost(kernel, -1, lanes);
  std::vector<NodeId> candidates(kernel.outer_loops.rbegin(), kernel.outer_loops.rend());
  if (!kernel.HasOrderedRows()) {
    candidates.insert(candidates.end(), kernel.row_loops.rbegin(), kernel.row_loops.rend());
  }
  for (const NodeId loop : candidates) {
    const double cost = VectorCost(kernel, loop, lanes);
    // A loop further out must be clearly better, since it also disturbs the order of memory.
    if (best < 0 || cost < 0.75 * best_cost) {
      best = loop;
      best_cost = cost;
    }
  }
  if (best >= 0) kernel.VectorizeAlong(best);
  return best_cost;
}

void ChooseLanes(Kernel& kernel, int native) {
  Schedule& schedule = kernel.schedule;
  const NodeId loop = kernel.VectorLoop();
  if (loop < 0) return;
  const int64_t extent = kernel.Extent(loop);
  if (extent <= cpu::kMaxFixedLanes) {
    schedule.lanes = static_cast<int>(extent);
    return;
  }
  int body = 0;
  bool goes_lane_by_lane = false;
  for (const KernelNode& node : kernel.nodes) {
    if ((node.loops & LoopBit(loop)) == 0) continue;
    body += NodeCost(node);
    if (node.IsAccess() && !kernel.HasUnitStride(node, loop)) goes_lane_by_lane = true;
  }
  // Several vectors at a time hide latency, but lane-by-lane accesses would only grow the code.
  schedule.lanes = goes_lane_by_lane ? native : 2 * native;
  if (!goes_lane_by_lane && kernel.Has(Kind::kReduce) && body <= kSmallBodyCost)
    schedule.lanes *= 2;
  if (extent % native == 0 && extent <= 8 * schedule.lanes) {
    while (extent % schedule.lanes != 0) schedule.lanes /= 2;
  }
  schedule.tail_lanes = extent % schedule.lanes == 0 ? 0 : native;
}

// Whether following one vector down the rows would leap too far for the prefetchers and the cache.
bool WantsStrips(const Kernel& kernel) {
  constexpr int64_t kLeapBytes = 512;
  constexpr int64_t kFewRows = 16;
  const NodeId loop = kernel.VectorLoop();
  if (kernel.Points(kernel.row_loops) < kFewRows ||
      kernel.Extent(loop) <= 2 * kernel.schedule.lanes)
    return false;
  return std::ranges::any_of(kernel.nodes, [&](const KernelNode& node) {
    if (!node.IsAccess() || !kernel.HasUnitStride(node, loop)) return false;
    const Number* leap = kernel.StrideAlong(node.operands[0], kernel.row_loops.back());
    return leap == nullptr || std::abs(leap->value) * ByteWidth(node.dtype) >= kLeapBytes;
  });
}

// A loop along which an access is contiguous, if along the lanes it touches more lines than the
// cache would keep; otherwise -1.
NodeId FindTransposedLoop(const Kernel& kernel, const Target& target) {
  constexpr int64_t kLineBytes = 64;
  const NodeId lanes = kernel.VectorLoop();
  for (const KernelNode& node : kernel.nodes) {
    const Number* leap = node.IsAccess() ? kernel.StrideAlong(node.operands[0], lanes) : nullptr;
    const auto bytes =
        static_cast<uint64_t>(leap == nullptr ? 0 : std::abs(leap->value)) * ByteWidth(node.dtype);
    if (bytes < kLineBytes) continue;
    // A stride that a large power of two divides lands in few of the cache's sets.
    const int64_t room_per_line =
        std::max(kLineBytes, int64_t{1} << std::min(std::countr_zero(bytes), 16));
    if (kernel.Extent(lanes) * room_per_line <= target.l2_bytes) continue;
    for (const NodeId loop : kernel.outer_loops) {
      if (kernel.HasUnitStride(node, loop)) return loop;
    }
  }
  return -1;
}

Work ScheduleLoops(Kernel& kernel, const Target& target) {
  const int native = KernelLanes(kernel, target);
  const double instructions = ChooseVectorLoop(kernel, native);
  ChooseLanes(kernel, native);

  const int64_t points = kernel.Points(kernel.outer_loops);
  const int64_t row_length = kernel.Points(kernel.row_loops);
  int64_t bytes = 0;
  for (const KernelBuffer& buffer : kernel.buffers) {
    bytes += std::min(buffer.elements, points * row_length) * ByteWidth(buffer.dtype);
  }
  Work work{.items = points,
            .cycles = static_cast<int64_t>(instructions / 2) + (bytes / kMemoryBytesPerCycle)};

  Schedule& schedule = kernel.schedule;
  if (schedule.style == Style::kRows) {
    const bool saves = row_length <= cpu::kMaxSavedRowLength &&
                       !Stages(kernel, cpu::kSaveAboveCost, cpu::kMaxSavedValues).saved.empty();
    if (saves)
      schedule.saved_turns = static_cast<int>(CeilDiv(cpu::kMaxSavedRowLength, schedule.lanes));
  } else if (const NodeId loop = kernel.VectorLoop();
             loop >= 0 && kernel.Extent(loop) != schedule.lanes) {
    const int64_t extent = kernel.Extent(loop);
    int64_t wanted = CeilDiv(kCyclesPerItem * points, std::max<int64_t>(work.cycles, 1));
    if (WantsStrips(kernel)) {
      const int64_t widest = std::clamp<int64_t>(points / 8, 128, cpu::kMaxStripColumns);
      wanted = CeilDiv(extent, CeilDiv(extent, widest));
      schedule.saved_turns = cpu::kMaxStripColumns / schedule.lanes;
    } else if (const NodeId across = FindTransposedLoop(kernel, target);
               across >= 0 && kernel.row_loops.empty()) {
      // A narrow band at a time, so that the lines it reads are still in L1 for the next row.
      kernel.VectorizeAlong(across);
      kernel.VectorizeAlong(loop);
      schedule.transposed = true;
      wanted = cpu::kTransposedBand;
    }
    const int64_t block = RoundUp(std::min(wanted, extent), schedule.lanes);
    schedule.blocks = {{block}};
    work.items = points / extent * CeilDiv(extent, block);
  } else if (loop >= 0) {
    work.items = points / schedule.lanes;
  }
  return work;
}

}  // namespace

Work ScheduleForCpu(BuiltKernel& built, const Target& target) {
  Kernel& kernel = built.kernel;
  if (const std::optional<Product> product = FindProduct(kernel); product && built.is_contraction) {
    const int width = cpu::PanelColumns(target, kernel[product->sum].dtype,
                                        kernel.Extent(kernel.outer_loops.back()));
    if (CanTile(kernel, *product, width)) return ScheduleProduct(kernel, *product, width, target);
  }
  return ScheduleLoops(kernel, target);
}

}  // namespace frit
