#include "codegen/backends/gpu/schedule.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <ranges>
#include <utility>

#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/scatters.h"
#include "codegen/backends/gpu/sorts.h"
#include "codegen/kernel/product.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;
using Style = Schedule::Style;

constexpr int kWarp = 32;
constexpr int kBlockThreads = 256;
// About what a large device needs to hide the latency of memory, and to give each of its
// multiprocessors a tile.
constexpr int64_t kWantedThreads = int64_t{1} << 17;
constexpr int64_t kWantedTiles = 128;
constexpr int kVectorBytes = 16;
// Memory is read in sectors of this many words, so a longer stride costs no more.
constexpr int64_t kSectorWords = 8;
// A row stays in registers if each of its threads takes no more turns than this.
constexpr int kMaxSavedTurns = 8;
// With fewer rows or columns, a tile would be mostly empty.
constexpr int64_t kMinTileSide = 8;
// A transpose's tile, and how many of them fit in shared memory.
constexpr int kTransposedElements = 1024;
constexpr size_t kMaxTransposedLoads = 4;
// The warps that a large device runs at once, and the updates that make one more worth its while.
constexpr int64_t kWantedWarps = kWantedThreads / kWarp;
constexpr int64_t kUpdatesPerWarp = 4;
// A product counts its depth in 32 bits.
constexpr int64_t kMaxTiledDepth = 1 << 30;
// What a thread should have on its way from memory, and the most loads that it holds for that.
constexpr int kWantedBytesInFlight = 32;
constexpr int kMaxLoadsInFlight = 8;

int PowerOfTwoAtLeast(int64_t value, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(value, 1, most)));
}

bool IsAligned(const Kernel& kernel, const KernelNode& access, NodeId loop, int lanes) {
  if (!kernel.HasUnitStride(access, loop) || kernel.Turns(loop) % lanes != 0) return false;
  if (access.guard() >= 0 && (kernel[access.guard()].loops & LoopBit(loop)) != 0) return false;
  const KernelNode& index = kernel[access.operands[0]];
  for (size_t i = 0; i < index.operands.size(); ++i) {
    if (index.operands[i] != loop && index.factors[i].value % lanes != 0) return false;
  }
  return index.number.value % lanes == 0;
}

// Returns whether any access is.
bool MarkAligned(Kernel& kernel, NodeId loop, int lanes) {
  bool any = false;
  for (KernelNode& node : kernel.nodes) {
    node.aligned = lanes > 1 && node.IsAccess() && IsAligned(kernel, node, loop, lanes);
    any = any || node.aligned;
  }
  return any;
}

int64_t TileCount(const ProductShape& shape, int side) {
  return shape.batches * CeilDiv(shape.rows, side) * CeilDiv(shape.columns, side);
}

// The largest side, up to `side`, that makes enough tiles and wastes little of them.
int ChooseSide(const ProductShape& shape, int side, int64_t wanted_tiles) {
  while (side > 32 && (TileCount(shape, side) < wanted_tiles ||
                       std::min(shape.rows, shape.columns) <= side / 2)) {
    side /= 2;
  }
  return side;
}

// Whether a factor can be read in vectors, along the depth if its memory runs that way.
bool IsFactorAligned(const Kernel& kernel, const Product& product, NodeId load, int lanes) {
  const NodeId depth = kernel.row_loops.back();
  const NodeId across =
      kernel.outer_loops[kernel.outer_loops.size() - (load == product.lhs ? 2 : 1)];
  return IsAligned(kernel, kernel[load], kernel.HasUnitStride(kernel[load], depth) ? depth : across,
                   lanes);
}

bool IsFlat(const Kernel& kernel, const KernelNode& load) {
  if (load.guard() >= 0) return false;
  std::optional<int64_t> expected;
  for (const NodeId loop : std::views::reverse(kernel.row_loops)) {
    const Number* stride = kernel.StrideAlong(load.operands[0], loop);
    if (stride == nullptr || stride->value != expected.value_or(stride->value)) return false;
    expected = stride->value * kernel.Turns(loop);
  }
  return true;
}

void ShapeFmaTiles(Schedule& schedule, const ProductShape& shape, DType dtype) {
  const int side = ChooseSide(shape, dtype == DType::kFloat64 ? 64 : 128, kWantedTiles);
  schedule.gpu().block_threads = kBlockThreads;
  schedule.tile_rows = schedule.tile_columns = side;
  // A small tile has little arithmetic to hide each fetch behind, so it fetches more at once.
  schedule.tile_depth = side == 128 ? 16 : (side == 64 || shape.depth <= 32 ? 32 : 64);
  const int lanes = std::min(kFmaLoadLanes, side / 16);
  schedule.lanes = shape.columns % lanes == 0 ? lanes : 1;
}

// Unaligned factors take an address for each element, so their slabs are smaller, and a warp's row
// of results is at most one vector for each of its lanes.
void ShapeTensorCoreTiles(Schedule& schedule, const ProductShape& shape, bool are_aligned,
                          int element_bytes, const Target& target) {
  schedule.lanes = static_cast<int>(std::gcd<int64_t>(shape.columns, kChunkBytes / element_bytes));
  // Blocks have half the threads, so a multiprocessor should have more than one.
  int side = ChooseSide(shape, are_aligned && schedule.lanes > 1 ? 128 : 64, 3 * kWantedTiles / 2);
  if (side == 32) side = ChooseSide(shape, 64, kWantedTiles / 2);
  schedule.gpu().block_threads = 4 * kWarp;
  schedule.tile_rows = schedule.tile_columns = side;
  const int shallow = 4 * kChunkBytes / element_bytes;
  schedule.tile_depth =
      side == 128 || !are_aligned || shape.depth <= shallow ? shallow : 2 * shallow;
  // Registers let a multiprocessor hold two of the largest tiles, and those share its memory. It
  // hides the latency of smaller ones by holding more of them.
  const int64_t stage_bytes = int64_t{2} * side * schedule.tile_depth * element_bytes;
  schedule.gpu().stages =
      side < 128 ? 3
                 : static_cast<int>(std::clamp<int64_t>(target.l1_bytes / 2 / stage_bytes, 3, 5));
}

std::optional<Work> ScheduleProduct(Kernel& kernel, const Product& product, const Target& target) {
  Kernel tiled = kernel;
  const ProductShape shape = ArrangeProduct(tiled, product);
  if (shape.rows < kMinTileSide || shape.columns < kMinTileSide || shape.depth > kMaxTiledDepth)
    return std::nullopt;
  kernel = std::move(tiled);

  const DType dtype = kernel[product.lhs].dtype;
  kernel.schedule.gpu().tensor_cores = UsesTensorCores(dtype, target);
  const int load_lanes =
      kernel.schedule.gpu().tensor_cores ? kChunkBytes / ByteWidth(dtype) : kFmaLoadLanes;
  const bool lhs_is_aligned = IsFactorAligned(kernel, product, product.lhs, load_lanes);
  const bool rhs_is_aligned = IsFactorAligned(kernel, product, product.rhs, load_lanes);
  if (kernel.schedule.gpu().tensor_cores) {
    ShapeTensorCoreTiles(kernel.schedule, shape, lhs_is_aligned && rhs_is_aligned, ByteWidth(dtype),
                         target);
  } else {
    ShapeFmaTiles(kernel.schedule, shape, kernel[product.sum].dtype);
  }
  MarkAligned(kernel, kernel.outer_loops.back(), kernel.schedule.lanes);
  kernel.nodes[product.lhs].aligned = lhs_is_aligned;
  kernel.nodes[product.rhs].aligned = rhs_is_aligned;
  kernel.schedule.gpu().lhs_is_flat = IsFlat(kernel, kernel[product.lhs]);
  kernel.schedule.gpu().rhs_is_flat = IsFlat(kernel, kernel[product.rhs]);
  return Work{.items = TileCount(shape, kernel.schedule.tile_rows)};
}

Work ScheduleAttention(Kernel& kernel, const gpu::Attention& attention, const Target& target) {
  const ProductShape shape = gpu::ArrangeAttention(kernel, attention);
  const DType dtype = kernel[attention.scores[0].query].dtype;
  kernel.schedule.gpu().tensor_cores = UsesTensorCores(dtype, target);
  MarkAligned(kernel, kernel.outer_loops.back(), kernel.schedule.lanes);
  const auto mark_tile = [&](NodeId load, NodeId along) {
    kernel.nodes[load].aligned =
        IsAligned(kernel, kernel[load], along, kChunkBytes / ByteWidth(dtype));
  };
  for (const gpu::Attention::Score& score : attention.scores) {
    mark_tile(score.query, attention.depth);
    mark_tile(score.key, attention.depth);
  }
  if (attention.HasValues()) mark_tile(attention.value, kernel.outer_loops.back());
  return {.items = shape.batches * CeilDiv(shape.rows, kernel.schedule.tile_rows)};
}

// The sectors that accesses of `kind` would touch, if threads ran along `loop`.
double SectorCost(const Kernel& kernel, NodeId loop, Kind kind) {
  const LoopSet row_loops = kernel.RowLoopSet();
  const auto row_length = static_cast<double>(kernel.Points(kernel.row_loops));
  double cost = 0;
  for (const KernelNode& node : kernel.nodes) {
    if (node.kind != kind) continue;
    const Number* stride = kernel.StrideAlong(node.operands[0], loop);
    const int64_t words = stride == nullptr ? kSectorWords : std::abs(stride->value);
    cost += static_cast<double>(std::clamp<int64_t>(words, 1, kSectorWords)) *
            ((node.loops & row_loops) != 0 ? row_length : 1);
  }
  return cost;
}

// The loop with the least `cost`. Ties go to a row's, and then to the innermost.
template <typename Cost>
NodeId CheapestLoop(const Kernel& kernel, const Cost& cost) {
  std::vector<NodeId> loops;
  if (!kernel.HasOrderedRows()) loops.assign(kernel.row_loops.rbegin(), kernel.row_loops.rend());
  loops.insert(loops.end(), kernel.outer_loops.rbegin(), kernel.outer_loops.rend());
  return loops.empty() ? -1 : *std::ranges::min_element(loops, {}, cost);
}

int WidestLanes(const Kernel& kernel) {
  int widest = 2;
  for (const KernelNode& node : kernel.nodes) {
    if (node.IsAccess()) widest = std::max(widest, ByteWidth(node.dtype));
  }
  return std::max(kVectorBytes / widest, 2);
}

// When loads and stores disagree, a tile's threads run along one loop to load it, and along the
// other to store it. Those become the last two outer loops.
std::optional<Work> ScheduleTranspose(Kernel& kernel) {
  if (!kernel.row_loops.empty() || kernel.outer_loops.size() < 2) return std::nullopt;
  const NodeId writes =
      CheapestLoop(kernel, [&](NodeId loop) { return SectorCost(kernel, loop, Kind::kStore); });
  for (const NodeId reads : kernel.outer_loops) {
    if (reads == writes || kernel.Turns(reads) < kSectorWords) continue;
    Kernel tiled = kernel;
    tiled.VectorizeAlong(reads);
    tiled.VectorizeAlong(writes);
    Schedule& schedule = tiled.schedule;
    schedule.tile_columns = PowerOfTwoAtLeast(
        kernel.Turns(writes),
        std::max(kWarp, kTransposedElements / PowerOfTwoAtLeast(kernel.Turns(reads), kWarp)));
    schedule.tile_rows = kTransposedElements / schedule.tile_columns;
    const int64_t plane = kernel.Turns(reads) * kernel.Turns(writes);
    const int64_t tiles = CeilDiv(kernel.Turns(reads), schedule.tile_rows) *
                          CeilDiv(kernel.Turns(writes), schedule.tile_columns);
    if (TransposedLoads(tiled).empty() || tiles * kTransposedElements > 8 * plane) continue;
    schedule.transposed = true;
    schedule.gpu().block_threads = kBlockThreads;
    kernel = std::move(tiled);
    return Work{.items = kernel.Points(kernel.outer_loops) / plane * tiles};
  }
  return std::nullopt;
}

// A block takes as many short rows as make it worth its barriers.
Work ScheduleSort(Kernel& kernel) {
  constexpr int kLeastKeys = 1024;
  Schedule& schedule = kernel.schedule;
  const KernelNode& place = kernel[kernel.Find(Kind::kPlace)];
  schedule.style = Style::kSort;
  schedule.tile_columns =
      PowerOfTwoAtLeast(kernel.Points(kernel.row_loops), gpu::kLongestBlockSort);
  schedule.tile_depth = PowerOfTwoAtLeast(place.number.value, schedule.tile_columns);
  schedule.tile_rows = std::max(kLeastKeys / schedule.tile_columns, 1);
  schedule.gpu().block_threads =
      schedule.tile_columns > kLeastKeys ? 2 * kBlockThreads : kBlockThreads;
  return {.items = CeilDiv(kernel.Points(kernel.outer_loops), schedule.tile_rows)};
}

// The rows are dealt out among warps, which each take 32 columns.
std::optional<Work> ScheduleDealtScatter(Kernel& kernel, const KernelNode& store) {
  const int64_t columns = kernel.Points(kernel.outer_loops);
  const int64_t rows = kernel.buffers[store.buffer].elements / columns;
  const int64_t groups = CeilDiv(columns, kWarp);
  // Some hands get several rows and others none, so there are more hands than rows.
  const int hands =
      PowerOfTwoAtLeast(std::min({kernel.Points(kernel.row_loops).value() / kUpdatesPerWarp,
                                  2 * rows, kWantedWarps / groups}),
                        kWantedWarps);
  if (hands == 1) return std::nullopt;
  kernel.schedule.gpu().scatter = GpuSchedule::Scatter::kDealt;
  kernel.schedule.blocks = {{hands}};
  return Work{.items = CeilDiv(groups * hands, kBlockThreads / kWarp)};
}

std::optional<Work> ScheduleScatter(Kernel& kernel) {
  const std::optional<gpu::ScatterNodes> scatter = gpu::FindScatter(kernel);
  if (!scatter) return std::nullopt;
  Schedule& schedule = kernel.schedule;
  schedule.gpu().block_threads = kBlockThreads;
  KernelNode& store = kernel.nodes[scatter->store];
  const bool is_grouped = std::exchange(store.number.value, 0) != 0;
  // Another store may overwrite its own point's operands, such as an index that other threads read.
  // Those of a grouped scatter are integers in memory.
  const auto may_overwrite_indices = [&](const KernelNode& node) {
    return node.kind == Kind::kStore && &node != &store && !(is_grouped && IsFloat(node.dtype));
  };
  if (scatter->old >= 0 && gpu::HasAtomic(kernel[store.operands[1]].opcode, store.dtype)) {
    schedule.gpu().scatter = GpuSchedule::Scatter::kAtomic;
  } else if (std::ranges::any_of(kernel.nodes, may_overwrite_indices)) {
    return std::nullopt;
  } else if (!is_grouped) {
    return ScheduleDealtScatter(kernel, store);
  } else {
    schedule.gpu().scatter = GpuSchedule::Scatter::kGrouped;
    const int lanes = WidestLanes(kernel);
    if (!kernel.outer_loops.empty() && MarkAligned(kernel, kernel.outer_loops.back(), lanes))
      schedule.lanes = lanes;
  }
  const int64_t elements = kernel.Points(kernel.outer_loops) * kernel.Points(kernel.row_loops);
  return Work{.items = CeilDiv(elements / schedule.lanes, kBlockThreads)};
}

void ChooseRowThreads(Kernel& kernel, int64_t points) {
  Schedule& schedule = kernel.schedule;
  const bool along_rows = schedule.style == Style::kRows;
  const int64_t turns = kernel.Points(kernel.row_loops) / (along_rows ? schedule.lanes : 1);
  const int to_fill_device = PowerOfTwoAtLeast(kWantedThreads / points, 1024);
  if (!along_rows) {
    // A block is a warp wide if that leaves enough blocks, and otherwise a sector.
    const int64_t width = points >= 2 * kWantedTiles * kWarp ? kWarp : kSectorWords;
    schedule.gpu().row_threads =
        PowerOfTwoAtLeast(std::min<int64_t>(turns / 4, to_fill_device), kBlockThreads / width);
    return;
  }
  const bool returns_to_row = std::ranges::any_of(kernel.nodes, [&](const KernelNode& node) {
    return node.IsSink() && (node.loops & kernel.RowLoopSet()) != 0;
  });
  if (!returns_to_row) {
    // Few choices, so that sums of different lengths can share a launch.
    const bool is_short = turns <= 4 * kWarp && points > 1;
    const bool are_many = to_fill_device <= kWarp;
    schedule.gpu().row_threads =
        is_short || are_many ? PowerOfTwoAtLeast(turns / 2, kWarp) : kBlockThreads;
    return;
  }
  const int fewest =
      PowerOfTwoAtLeast(std::max(CeilDiv(turns, 4), std::min<int64_t>(turns, kSectorWords)), 512);
  schedule.gpu().row_threads =
      std::max(fewest, std::min(to_fill_device, PowerOfTwoAtLeast(turns, kBlockThreads)));
  schedule.gpu().block_threads = std::max(kBlockThreads / 2, schedule.gpu().row_threads);
  const int64_t each = CeilDiv(turns, schedule.gpu().row_threads);
  if (each <= kMaxSavedTurns)
    schedule.saved_turns = each <= 4 ? static_cast<int>(each) : kMaxSavedTurns;
}

// How many of its `turns` a thread should load at once. Memory is kept busy by the bytes in flight,
// and a row of odd length has no vectors.
int TurnsInFlight(const Kernel& kernel, int64_t turns) {
  constexpr int kMaxCost = 400;  // Of all the copies of the body.
  const LoopSet varying = kernel.row_loops.empty() ? ~LoopSet{0} : kernel.RowLoopSet();
  int bytes = 0;
  int loads = 0;
  int cost = 0;
  for (const KernelNode& node : kernel.nodes) {
    if ((node.loops & varying) == 0) continue;
    cost += NodeCost(node) * kernel.schedule.lanes;
    if (node.kind != Kind::kLoad) continue;
    bytes += ByteWidth(node.dtype) * kernel.schedule.lanes;
    loads += node.aligned ? 1 : kernel.schedule.lanes;
  }
  int count = 1;
  while (bytes > 0 && count * bytes < kWantedBytesInFlight &&
         2 * count * loads <= kMaxLoadsInFlight && 2 * count * cost <= kMaxCost &&
         int64_t{4} * count <= turns) {
    count *= 2;
  }
  return count;
}

Work ScheduleLoops(Kernel& kernel) {
  Schedule& schedule = kernel.schedule;
  schedule.gpu().block_threads = kBlockThreads;
  schedule.gpu().row_threads = 1;
  const NodeId loop = CheapestLoop(kernel, [&](NodeId candidate) {
    return SectorCost(kernel, candidate, Kind::kLoad) + SectorCost(kernel, candidate, Kind::kStore);
  });
  if (loop >= 0) {
    kernel.VectorizeAlong(loop);
    // Columns that are summed need all the threads that they can get.
    const bool needs_threads = schedule.style == Style::kMap && !kernel.row_loops.empty() &&
                               kernel.Points(kernel.outer_loops) < kWantedThreads / kSectorWords;
    const int lanes = needs_threads ? 1 : WidestLanes(kernel);
    if (MarkAligned(kernel, loop, lanes)) schedule.lanes = lanes;
  }
  const int64_t points =
      kernel.Points(kernel.outer_loops) / (schedule.style == Style::kMap ? schedule.lanes : 1);
  if (kernel.row_loops.empty()) {
    if (schedule.lanes == 1)
      schedule.gpu().in_flight = TurnsInFlight(kernel, points / kWantedThreads);
    return {.items = CeilDiv(points, int64_t{kBlockThreads} * schedule.gpu().in_flight)};
  }
  if (!kernel.HasOrderedRows()) {
    ChooseRowThreads(kernel, points);
    const int64_t each = kernel.Points(kernel.row_loops) / schedule.gpu().row_threads /
                         (schedule.style == Style::kRows ? schedule.lanes : 1);
    if (schedule.saved_turns == 0) schedule.gpu().in_flight = TurnsInFlight(kernel, each);
  }
  return {.items = CeilDiv(points, schedule.gpu().block_threads / schedule.gpu().row_threads)};
}

}  // namespace

Work ScheduleForGpu(Kernel& kernel, bool is_contraction, const Target& target) {
  kernel.schedule.device = GpuSchedule();
  if (kernel.Has(Kind::kPlace)) return ScheduleSort(kernel);
  if (const std::optional<gpu::Attention> attention = gpu::FindAttention(kernel)) {
    return ScheduleAttention(kernel, *attention, target);
  }
  if (const std::optional<Product> product = FindProduct(kernel);
      product && is_contraction && IsFloat(kernel[product->sum].dtype)) {
    if (const std::optional<Work> work = ScheduleProduct(kernel, *product, target)) return *work;
  }
  if (const std::optional<Work> work = ScheduleTranspose(kernel)) return *work;
  if (const std::optional<Work> work = ScheduleScatter(kernel)) return *work;
  return ScheduleLoops(kernel);
}

std::vector<NodeId> TransposedLoads(const Kernel& kernel) {
  const NodeId reads = kernel.outer_loops.end()[-2];
  std::vector<NodeId> loads;
  for (NodeId id = 0; id < kernel.size() && loads.size() < kMaxTransposedLoads; ++id) {
    if (kernel[id].kind != Kind::kLoad || !kernel.HasUnitStride(kernel[id], reads)) continue;
    // A stride that has become a parameter was long.
    const Number* stride = kernel.StrideAlong(kernel[id].operands[0], kernel.outer_loops.back());
    if (stride != nullptr && (!stride->IsFixed() || std::abs(stride->value) > kSectorWords / 2))
      loads.push_back(id);
  }
  return loads;
}

}  // namespace frit
