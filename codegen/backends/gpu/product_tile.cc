#include "codegen/backends/gpu/product_tile.h"

#include <algorithm>
#include <array>

#include "codegen/kernel/stages.h"

namespace frit::gpu {
namespace {

// Neighbouring threads that read one run of memory, where each further depth costs an odometer.
constexpr int kLeastThreadsAcross = 8;

// The schedule has seen that the depth fits.
Values DepthExtents(const ProductTile& tile) {
  Values extents = tile.nodes.Extents(tile.kernel.row_loops);
  for (llvm::Value*& extent : extents)
    extent = tile.builder.CreateTrunc(extent, tile.builder.getInt32Ty());
  return extents;
}

}  // namespace

ProductTile::ProductTile(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                         ThreadBlock& block)
    : builder(builder),
      kernel(kernel),
      nodes(nodes),
      block(block),
      product(*FindProduct(kernel)),
      loops(kernel),
      side(kernel.schedule.tile_rows),
      rows(EmitProductOf(builder, nodes.Extents(loops.rows))),
      columns(nodes.Turns(loops.columns[0])),
      depth(EmitProductOf(builder, nodes.Extents(kernel.row_loops))),
      reciprocals(builder, kernel, nodes, ~LoopSet{0}) {
  llvm::Value* length = builder.getInt64(side);
  Values extents = nodes.Extents(loops.batches);
  extents.push_back(EmitCeilDiv(builder, rows, length));
  extents.push_back(EmitCeilDiv(builder, columns, length));
  const Values position = EmitCoordinates(builder, block.number(), extents);
  nodes.BindAll(loops.batches, position);
  first_row = builder.CreateNSWMul(position[loops.batches.size()], length);
  first_column = builder.CreateNSWMul(position.back(), length);
}

void ProductTile::EmitForRow(llvm::Value* row, llvm::function_ref<void()> body) const {
  EmitIf(builder, builder.CreateICmpSLT(row, rows), [&] {
    const NodeEmitter::Scope scope(nodes);
    nodes.BindAll(loops.rows, EmitCoordinates(builder, row, nodes.Extents(loops.rows)));
    body();
  });
}

void ProductTile::EmitEpilogue(llvm::Value* sum) const {
  nodes.Bind(product.sum, sum);
  nodes.EmitSinks(Stages(kernel, 0, 0).final_sinks);
}

FactorShares::FactorShares(const ProductTile& tile, NodeId load, int aligned_lanes, int depth_run)
    : tile_(tile),
      builder_(tile.builder),
      load_(load),
      is_lhs_(load == tile.product.lhs),
      is_flat_(is_lhs_ ? tile.kernel.schedule.gpu().lhs_is_flat
                       : tile.kernel.schedule.gpu().rhs_is_flat),
      loops_(is_lhs_ ? tile.loops.rows : tile.loops.columns),
      along_depth_(tile.kernel.HasUnitStride(tile.kernel[load], tile.kernel.row_loops.back())),
      lanes_(tile.kernel[load].aligned ? aligned_lanes : 1),
      odometer_(builder_, DepthExtents(tile), tile.kernel.schedule.tile_depth),
      cursor_{builder_.getInt32(0)} {
  const int threads = tile.kernel.schedule.gpu().block_threads;
  const int depth = tile.kernel.schedule.tile_depth;
  int across =
      along_depth_ ? std::max(depth_run / lanes_, threads / tile.side) : tile.side / lanes_;
  if (!along_depth_ && !is_flat_)
    across = std::min(across, std::max(kLeastThreadsAcross, threads / depth));
  const auto [slow, fast] = tile.block.DivideThread(across);
  llvm::Value* fast_start = builder_.CreateNSWMul(fast, builder_.getInt64(lanes_));
  const int depth_step = along_depth_ ? across * lanes_ : threads / across;
  const int point_step = along_depth_ ? threads / across : across * lanes_;
  for (int i = 0; i < depth; i += depth_step) {
    llvm::Value* own =
        builder_.CreateNSWAdd(along_depth_ ? fast_start : slow, builder_.getInt64(i));
    if (!is_flat_) cursor_.append(odometer_.Start(own));
    for (int j = 0; j < tile.side; j += point_step) {
      AddShare(builder_.CreateNSWAdd(along_depth_ ? slow : fast_start, builder_.getInt64(j)), own,
               i / depth_step);
    }
  }
}

void FactorShares::AddShare(llvm::Value* point, llvm::Value* depth, int odometer) {
  NodeEmitter& nodes = tile_.nodes;
  const NodeEmitter::Scope scope(nodes);
  // Points past the end repeat the first; their sums are never stored.
  llvm::Value* position =
      builder_.CreateNSWAdd(is_lhs_ ? tile_.first_row : tile_.first_column, point);
  position =
      builder_.CreateSelect(builder_.CreateICmpSLT(position, is_lhs_ ? tile_.rows : tile_.columns),
                            position, builder_.getInt64(0));
  const Values coordinates = EmitCoordinates(builder_, position, nodes.Extents(loops_));
  nodes.BindAll(loops_, coordinates);
  const KernelNode& load = tile_.kernel[load_];
  for (const size_t term : DepthTerms())
    nodes.Bind(tile_.kernel[load.operands[0]].operands[term], builder_.getInt64(0));
  if (is_flat_) BindFlatDepth(depth);
  shares_.push_back({point, depth, coordinates, nodes.UnguardedAddress(load), odometer});
}

std::vector<size_t> FactorShares::DepthTerms() const {
  const Kernel& kernel = tile_.kernel;
  const KernelNode& index = kernel[kernel[load_].operands[0]];
  std::vector<size_t> terms;
  for (size_t i = 0; i < index.operands.size(); ++i) {
    if ((kernel[index.operands[i]].loops & kernel.RowLoopSet()) != 0) terms.push_back(i);
  }
  return terms;
}

// The last loop stands for them all.
void FactorShares::BindFlatDepth(llvm::Value* position) const {
  for (const NodeId loop : tile_.kernel.row_loops) tile_.nodes.Bind(loop, builder_.getInt64(0));
  tile_.nodes.Bind(tile_.kernel.row_loops.back(), position);
}

void FactorShares::NextSlab() {
  cursor_[0] = builder_.CreateAdd(cursor_[0], builder_.getInt32(tile_.kernel.schedule.tile_depth));
  for (size_t i = 1; i < cursor_.size(); i += tile_.kernel.row_loops.size())
    odometer_.Advance(std::span(cursor_).subspan(i));
}

FactorShares::Source FactorShares::Locate(const Share& share) const {
  NodeEmitter& nodes = tile_.nodes;
  const NodeEmitter::Scope scope(nodes);
  const auto widen = [&](llvm::Value* value) {
    return builder_.CreateZExt(value, builder_.getInt64Ty());
  };
  const auto narrow = [&](llvm::Value* value) {
    return builder_.CreateTrunc(value, builder_.getInt32Ty());
  };
  nodes.BindAll(loops_, share.coordinates);
  const std::vector<NodeId>& depth_loops = tile_.kernel.row_loops;
  if (is_flat_) BindFlatDepth(widen(cursor_[0]));
  for (size_t i = 0; i < depth_loops.size() && !is_flat_; ++i)
    nodes.Bind(depth_loops[i], widen(cursor_[1 + share.odometer * depth_loops.size() + i]));
  tile_.reciprocals.Bind();

  const KernelNode& load = tile_.kernel[load_];
  const KernelNode& index = tile_.kernel[load.operands[0]];
  // In bytes, so that the shares of one depth differ by one addition.
  llvm::Value* offset = builder_.getInt64(0);
  for (const size_t term : DepthTerms()) {
    llvm::Value* stride = builder_.CreateMul(nodes.NumberValue(index.factors[term]),
                                             builder_.getInt64(ByteWidth(load.dtype)));
    offset = builder_.CreateAdd(offset,
                                builder_.CreateMul(widen(nodes.Get(index.operands[term])), stride));
  }
  llvm::Value* exists =
      builder_.CreateICmpSLT(cursor_[0], narrow(builder_.CreateSub(tile_.depth, share.depth)));
  if (load.guard() >= 0) exists = builder_.CreateAnd(exists, nodes.Get(load.guard()));
  return {builder_.CreatePtrAdd(share.base, offset), exists};
}

llvm::Value* FactorShares::Load(const Share& share) const {
  const DType dtype = tile_.kernel[load_].dtype;
  const auto [address, exists] = Locate(share);
  // Selecting the address, and not the value, leaves nothing waiting for the load.
  return builder_.CreateAlignedLoad(tile_.nodes.elementwise().RegisterType(dtype, lanes_),
                                    tile_.nodes.OrZeros(exists, address),
                                    llvm::Align(std::min(16, lanes_ * ByteWidth(dtype))));
}

void EmitSlabLoop(const ProductTile& tile, FactorShares& lhs, FactorShares& rhs, Values& state,
                  llvm::function_ref<void()> body) {
  const std::array parts = {&state, &lhs.cursor(), &rhs.cursor()};
  Values carried;
  const auto gather = [&] {
    carried.clear();
    for (const Values* part : parts) carried.append(*part);
  };
  const auto spread = [&] {
    llvm::Value** next = carried.begin();
    for (Values* part : parts) {
      std::copy_n(next, part->size(), part->begin());
      next += part->size();
    }
  };
  Builder& builder = tile.builder;
  const LoopRange range{builder.getInt32(0), builder.CreateTrunc(tile.depth, builder.getInt32Ty()),
                        tile.kernel.schedule.tile_depth};
  gather();
  EmitLoop(builder, range, carried, [&](llvm::Value* /*depth*/) {
    spread();
    body();
    gather();
  });
  spread();
}

}  // namespace frit::gpu
