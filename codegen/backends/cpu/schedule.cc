#include "codegen/backends/cpu/schedule.h"
#include "codegen/backends/cpu/turned_tiles.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "codegen/backends/cpu/product_schedule.h"
#include "codegen/backends/cpu/slide_schedule.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/backends/cpu/widen_copies.h"
#include "codegen/backends/cpu/window_schedule.h"
#include "codegen/backends/emit/shuffled_access.h"
#include "codegen/kernel/stages.h"
#include "codegen/kernel/tile_transform.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;
using Style = Schedule::Style;

// Enough for a work item to repay finding its place.
constexpr int64_t kCyclesPerItem = 2048;
// In instructions: starting a loop, and combining a vector's lanes.
constexpr double kLoopCost = 6;
constexpr double kCombineLanesCost = 10;
// For each of several stores that fill one another's gaps.
constexpr double kInterleavedCost = 3;
// A body this small needs more vectors in flight to hide the latency of its sums.
constexpr int kSmallBodyCost = 12;
constexpr int64_t kLongRow = 128;

// In which a row's terms are combined.
enum class Order : uint8_t { kAny, kOneByOne };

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
double VectorCost(const Kernel& kernel, NodeId loop, int lanes, const Target& target) {
  const LoopSet row_loops = kernel.RowLoopSet();
  const LoopSet bit = loop < 0 ? 0 : LoopBit(loop);
  const bool along_row = (row_loops & bit) != 0;
  const int64_t extent = loop < 0 ? Extent(1) : kernel.Turns(loop);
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
      const int stride = kernel.ShortStride(node, loop);
      const bool is_store = node.kind == Kind::kStore;
      const bool needs_mask = (is_store && stride != -1) ||
                              (node.guard() >= 0 && (kernel[node.guard()].loops & bit) != 0);
      // Lane by lane, a store that leaps also wastes most of each cache line.
      const double alone = ShuffledAccess::Pays(lanes, stride, needs_mask, target)
                               ? 2.0 * std::abs(stride)
                               : (is_store ? 3 : 2) / per_lane;
      runs *= FindInterleavedStores(kernel, node, loop).empty() ? alone : kInterleavedCost;
    }
    cost += runs * NodeCost(node);
    if (node.kind == Kind::kReduce && along_row) cost += outer * kCombineLanesCost;
  }
  return cost;
}

// Moves the cheapest loop to the end of its nest, and returns its cost.
double ChooseVectorLoop(Kernel& kernel, int lanes, Order order, const Target& target) {
  NodeId best = -1;
  double best_cost = VectorCost(kernel, -1, lanes, target);
  std::vector<NodeId> candidates(kernel.outer_loops.rbegin(), kernel.outer_loops.rend());
  if (order == Order::kAny && !kernel.HasOrderedRows()) {
    candidates.insert(candidates.end(), kernel.row_loops.rbegin(), kernel.row_loops.rend());
  }
  for (const NodeId loop : candidates) {
    const double cost = VectorCost(kernel, loop, lanes, target);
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
  const int64_t extent = kernel.Turns(loop);
  if (extent <= cpu::kMaxFixedLanes) {
    schedule.lanes = static_cast<int>(extent);
    return;
  }
  int body = 0;
  bool goes_lane_by_lane = false;
  for (const KernelNode& node : kernel.nodes) {
    if ((node.loops & LoopBit(loop)) == 0) continue;
    body += NodeCost(node);
    if (node.IsAccess() && !kernel.HasUnitStride(node, loop) && kernel.ShortStride(node, loop) != 2)
      goes_lane_by_lane = true;
  }
  // Several vectors at a time hide latency, but lane-by-lane accesses would only grow the code.
  schedule.lanes = goes_lane_by_lane ? native : 2 * native;
  if (!goes_lane_by_lane && kernel.Has(Kind::kReduce) && body <= kSmallBodyCost)
    schedule.lanes *= 2;
  if (extent % native == 0 && extent <= 8 * schedule.lanes) {
    while (extent % schedule.lanes != 0) schedule.lanes /= 2;
  }
  schedule.cpu().tail_lanes = extent % schedule.lanes == 0 ? 0 : native;
}

// Whether following one vector down the rows would leap too far for the prefetchers and the cache.
bool WantsStrips(const Kernel& kernel, const Target& target) {
  constexpr int64_t kLeapBytes = 512;
  constexpr int64_t kFewRows = 16;
  const NodeId loop = kernel.VectorLoop();
  if (kernel.Points(kernel.row_loops) < kFewRows || kernel.Turns(loop) <= 2 * kernel.schedule.lanes)
    return false;
  return std::ranges::any_of(kernel.nodes, [&](const KernelNode& node) {
    if (!node.IsAccess() || !kernel.HasUnitStride(node, loop)) return false;
    const Number* leap = kernel.StrideAlong(node.operands[0], kernel.row_loops.back());
    const int bytes = ByteWidth(node.dtype);
    const bool is_distant = kernel.buffers[node.buffer].elements * bytes > 4 * target.l2_bytes;
    return leap == nullptr ||
           std::abs(leap->value) * bytes >= (is_distant ? kLeapBytes / 2 : kLeapBytes);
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
    if (kernel.Turns(lanes) * room_per_line <= target.l2_bytes) continue;
    for (const NodeId loop : kernel.outer_loops) {
      if (kernel.HasUnitStride(node, loop)) return loop;
    }
  }
  return -1;
}

// A map that moves whole cache lines, as packing does, takes them in the order that it reads them:
// stores that leap hold up nothing.
void FollowLoads(Kernel& kernel) {
  const NodeId lanes = kernel.VectorLoop();
  const auto load = std::ranges::find(kernel.nodes, Kind::kLoad, &KernelNode::kind);
  if (std::ranges::count(kernel.nodes, Kind::kLoad, &KernelNode::kind) != 1 ||
      !kernel.row_loops.empty() || !kernel.HasUnitStride(*load, lanes) ||
      kernel.schedule.lanes * ByteWidth(load->dtype) < 32) {
    return;
  }
  const auto next = std::ranges::find_if(kernel.outer_loops, [&](NodeId loop) {
    const Number* stride = kernel.StrideAlong(load->operands[0], loop);
    return stride != nullptr && stride->Is(kernel.schedule.lanes);
  });
  if (next == kernel.outer_loops.end()) return;
  kernel.VectorizeAlong(*next);
  kernel.VectorizeAlong(lanes);
}

// Where a few vectors each meet every row of a large matrix, a row meets them all while it is
// cached.
void ReadLargestOnce(Kernel& kernel, const Target& target) {
  const auto bytes = [&](const KernelNode& node) -> int64_t {
    return node.kind == Kind::kLoad ? kernel.buffers[node.buffer].elements * ByteWidth(node.dtype)
                                    : Extent(0);
  };
  const KernelNode& largest = *std::ranges::max_element(kernel.nodes, {}, bytes);
  const auto is_dwarfed = [&](const KernelNode& node) { return 8 * bytes(node) <= bytes(largest); };
  if (bytes(largest) <= target.l2_bytes ||
      std::ranges::count_if(kernel.nodes, std::not_fn(is_dwarfed)) != 1) {
    return;
  }
  const auto is_read_along = [&](NodeId loop) { return (largest.loops & LoopBit(loop)) != 0; };
  std::vector<NodeId> vectors = kernel.outer_loops;
  std::erase_if(vectors, is_read_along);
  std::erase_if(kernel.outer_loops, std::not_fn(is_read_along));
  kernel.outer_loops.insert(kernel.outer_loops.end(), vectors.begin(), vectors.end());
}

// Whether a masked load's addresses run far outside its buffer.
bool Strays(const Kernel& kernel, const KernelNode& load) {
  constexpr int64_t kLeastElements = 1024;
  constexpr int64_t kLeastPart = 32;
  const NodeId loop = kernel.VectorLoop();
  if (load.kind != Kind::kLoad || load.guard() < 0 || loop < 0) return false;
  if (!kernel.HasUnitStride(load, loop) && kernel.ShortStride(load, loop) == 0) return false;
  const KernelNode& index = kernel[load.operands[0]];
  int64_t lowest = index.number.value;
  int64_t highest = lowest;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    if (kernel[index.operands[i]].kind != Kind::kLoop) continue;
    const int64_t reach = index.factors[i].value * (kernel.Turns(index.operands[i]) - 1);
    (reach < 0 ? lowest : highest) += reach;
  }
  const int64_t elements = kernel.buffers[load.buffer].elements;
  return std::max(-lowest, highest - elements) > std::max(kLeastElements, elements / kLeastPart);
}

// Gives the number of work items, each of which is a band of tiles side by side.
int64_t ScheduleTurnedTiles(Kernel& kernel, NodeId across) {
  Schedule& schedule = kernel.schedule;
  const NodeId loop = kernel.VectorLoop();
  kernel.VectorizeAlong(across);
  kernel.VectorizeAlong(loop);
  schedule.transposed = schedule.cpu().turns_tiles = true;
  const int64_t band = cpu::kTurnedBand;
  schedule.blocks = {{band}};
  const std::vector<NodeId> others(kernel.outer_loops.begin(), kernel.outer_loops.end() - 2);
  return kernel.Points(others) * CeilDiv(kernel.Turns(across), schedule.lanes) *
         CeilDiv(kernel.Turns(loop), band);
}

Work ScheduleLoops(Kernel& kernel, Order order, const Target& target) {
  const int native = KernelLanes(kernel, target);
  const double instructions = ChooseVectorLoop(kernel, native, order, target);
  ChooseLanes(kernel, native);
  kernel.schedule.cpu().strays = std::ranges::any_of(
      kernel.nodes, [&](const KernelNode& node) { return Strays(kernel, node); });

  const int64_t points = kernel.Points(kernel.outer_loops);
  const int64_t row_length = kernel.Points(kernel.row_loops);
  int64_t bytes = 0;
  for (const KernelBuffer& buffer : kernel.buffers) {
    bytes += Least(buffer.elements, points * row_length) * ByteWidth(buffer.dtype);
  }
  Work work{.items = points,
            .cycles = static_cast<int64_t>(instructions / 2) + (bytes / cpu::kMemoryBytesPerCycle)};

  Schedule& schedule = kernel.schedule;
  if (schedule.style == Style::kRows) {
    ReadLargestOnce(kernel, target);
    const bool saves = row_length <= cpu::kMaxSavedRowLength &&
                       !Stages(kernel, cpu::kSaveAboveCost, cpu::kMaxSavedValues).saved.empty();
    if (saves)
      schedule.saved_turns = static_cast<int>(CeilDiv(cpu::kMaxSavedRowLength, schedule.lanes));
  } else if (const NodeId turned = cpu::FindTurnedLoop(kernel); turned >= 0) {
    work.items = ScheduleTurnedTiles(kernel, turned);
  } else if (const NodeId loop = kernel.VectorLoop();
             loop >= 0 && kernel.Turns(loop) != schedule.lanes) {
    const int64_t extent = kernel.Turns(loop);
    int64_t wanted = CeilDiv(kCyclesPerItem * points, std::max<int64_t>(work.cycles, 1));
    if (WantsStrips(kernel, target)) {
      // Narrow strips read memory less well, and wide ones leave threads idle.
      const int64_t widest = std::max(std::clamp<int64_t>(points / 8, 128, 512),
                                      std::min<int64_t>(points / 64, cpu::kMaxStripColumns));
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
    schedule.cpu().has_long_rows = row_length >= kLongRow;
    FollowLoads(kernel);
    work.items = points / schedule.lanes;
  }
  return work;
}

// A product of a few columns leaves most of a tile's lanes idle, and may do better as plain loops.
std::optional<Work> ScheduleContraction(Kernel& kernel, Order order, const Target& target) {
  constexpr int64_t kFewColumns = 4;
  if (kernel.outer_loops.empty() || kernel.Turns(kernel.outer_loops.back()) > kFewColumns) {
    return cpu::ScheduleProduct(kernel, target);
  }
  Kernel tiled = kernel;
  const std::optional<Work> as_tiles = cpu::ScheduleProduct(tiled, target);
  if (!as_tiles) return std::nullopt;
  const Work as_loops = ScheduleLoops(kernel, order, target);
  if (as_loops.cycles < as_tiles->cycles) return as_loops;
  kernel = std::move(tiled);
  return as_tiles;
}

Work ScheduleTransform(Kernel& kernel, const Target& target) {
  constexpr int64_t kCyclesPerTap = 5;
  const TileTransform transform(kernel);
  const int native = cpu::OrderingLanes(target, sizeof(float));
  const int64_t channels = kernel.Turns(kernel.outer_loops.back());
  // A whole cache line at a time, if the registers allow.
  const bool takes_two = native * sizeof(float) < 64 && channels % (2 * native) == 0;
  kernel.schedule.style = Schedule::Style::kTransform;
  kernel.schedule.lanes = takes_two ? 2 * native : native;
  const int64_t tiles = kernel.Points({transform.tile_loops.begin(), transform.tile_loops.end()});
  const int64_t side = std::max(transform.side, transform.taps());
  return {.items = tiles, .cycles = tiles * channels / native * side * side * kCyclesPerTap};
}

Work ScheduleBuckets(Kernel& kernel) {
  constexpr int64_t kCyclesPerElement = 8;
  constexpr int64_t kCyclesPerRow = 400;
  kernel.schedule.style = Style::kBuckets;
  const int64_t rows = kernel.Points(kernel.outer_loops);
  return {.items = rows,
          .cycles = rows * (kCyclesPerRow + (kernel.Points(kernel.row_loops) * kCyclesPerElement))};
}

Work ScheduleInsertions(Kernel& kernel, int64_t kept, const Target& target) {
  constexpr int64_t kLeastInsertionCycles = 14;
  kernel.schedule.style = Style::kSort;
  kernel.schedule.lanes = 2 * cpu::NativeLanes(target, sizeof(float));
  const int64_t rows = kernel.Points(kernel.outer_loops);
  const int64_t length = kernel.Points(kernel.row_loops);
  // In a shuffled row, each doubling of the length brings about as many as are kept.
  const int64_t insertions = kept * std::bit_width(static_cast<uint64_t>(length / kept));
  const int64_t each = kLeastInsertionCycles + (kept / cpu::NativeLanes(target, sizeof(int64_t)));
  return {.items = rows, .cycles = rows * (length + (insertions * each))};
}

Work ScheduleInOrder(Kernel& kernel, bool is_contraction, Order order, const Target& target) {
  if (is_contraction) {
    if (const std::optional<Work> work = ScheduleContraction(kernel, order, target)) return *work;
  }
  if (const std::optional<Work> work = cpu::ScheduleSlide(kernel, target)) return *work;
  if (const std::optional<Work> work = cpu::ScheduleWindow(kernel, is_contraction, target))
    return *work;
  return ScheduleLoops(kernel, order, target);
}

bool DependsOnOrder(const KernelNode& node) {
  return node.kind == Kind::kReduce && IsFloat(node.dtype) &&
         (node.opcode == ir::Opcode::kAdd || node.opcode == ir::Opcode::kMul);
}

// Whether a product's right operand lies column by column, as it does in any target's panels.
bool LiesForTiles(const Kernel& kernel) {
  const std::optional<Product> product = FindProduct(kernel);
  return product && std::ranges::none_of(kernel.row_loops, [&](NodeId loop) {
           return kernel.HasUnitStride(kernel[product->rhs], loop);
         });
}

// Only lanes along a row change the order of its sum. So every target puts them there, and as many,
// where one machine would.
Work SchedulePortably(Kernel& kernel, bool is_contraction, const Target& target) {
  if (!is_contraction || !LiesForTiles(kernel)) {
    Kernel common = kernel;
    const Target haswell{.vector_bytes = 32, .has_fma = true};
    std::optional<Work> work = cpu::ScheduleWindow(common, is_contraction, haswell);
    if (!work) work = ScheduleLoops(common, Order::kAny, haswell);
    if (common.schedule.style == Style::kRows) {
      kernel = std::move(common);
      return *work;
    }
  }
  return ScheduleInOrder(kernel, is_contraction, Order::kOneByOne, target);
}

}  // namespace

Work ScheduleForCpu(Kernel& kernel, bool is_contraction, const Target& target) {
  if (kernel.Has(Kind::kTransform)) return ScheduleTransform(kernel, target);
  if (const NodeId place = kernel.Find(Kind::kPlace); place >= 0) {
    const int64_t kept = kernel[place].number.value;
    return kept == 0 ? ScheduleBuckets(kernel) : ScheduleInsertions(kernel, kept, target);
  }
  cpu::WidenCopies(kernel);
  if (target.sums_portably && std::ranges::any_of(kernel.nodes, DependsOnOrder))
    return SchedulePortably(kernel, is_contraction, target);
  return ScheduleInOrder(kernel, is_contraction, Order::kAny, target);
}

}  // namespace frit
