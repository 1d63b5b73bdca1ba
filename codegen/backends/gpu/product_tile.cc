#include "codegen/backends/gpu/product_tile.h"

#include <algorithm>

#include "codegen/kernel/stages.h"

namespace frit::gpu {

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
      depth(EmitProductOf(builder, nodes.Extents(kernel.row_loops))) {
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
      load_(load),
      loops_(load == tile.product.lhs ? tile.loops.rows : tile.loops.columns),
      along_depth_(tile.kernel.HasUnitStride(tile.kernel[load], tile.kernel.row_loops.back())),
      lanes_(tile.kernel[load].aligned ? aligned_lanes : 1) {
  Builder& builder = tile.builder;
  const int threads = tile.kernel.schedule.gpu().block_threads;
  const int depth = tile.kernel.schedule.tile_depth;
  const int across =
      along_depth_ ? std::max(depth_run / lanes_, threads / tile.side) : tile.side / lanes_;
  const auto [slow, fast] = tile.block.DivideThread(across);
  llvm::Value* fast_start = builder.CreateNSWMul(fast, builder.getInt64(lanes_));
  const Values extents = tile.nodes.Extents(loops_);
  llvm::Value* first = load == tile.product.lhs ? tile.first_row : tile.first_column;
  llvm::Value* count = load == tile.product.lhs ? tile.rows : tile.columns;
  for (int i = 0; i < (along_depth_ ? tile.side : depth); i += threads / across) {
    for (int j = 0; j < (along_depth_ ? depth : tile.side); j += across * lanes_) {
      Share share{builder.CreateNSWAdd(fast_start, builder.getInt64(j)),
                  builder.CreateNSWAdd(slow, builder.getInt64(i))};
      if (along_depth_) std::swap(share.point, share.depth);
      // Points past the end repeat the first; their sums are never stored.
      llvm::Value* point = builder.CreateNSWAdd(first, share.point);
      point = builder.CreateSelect(builder.CreateICmpSLT(point, count), point, builder.getInt64(0));
      share.coordinates = EmitCoordinates(builder, point, extents);
      shares_.push_back(share);
    }
  }
}

FactorShares::Source FactorShares::Locate(const Share& share, llvm::Value* depth) const {
  NodeEmitter& nodes = tile_.nodes;
  const std::vector<NodeId>& depth_loops = tile_.kernel.row_loops;
  const NodeEmitter::Scope scope(nodes);
  llvm::Value* position = tile_.builder.CreateNSWAdd(depth, share.depth);
  const Values terms = EmitCoordinates(tile_.builder, position, nodes.Extents(depth_loops));
  nodes.BindAll(depth_loops, terms);
  nodes.BindAll(loops_, share.coordinates);
  if (along_depth_) {
    nodes.BindVector(depth_loops.back(), terms.back(), lanes_);
  } else {
    nodes.BindVector(loops_.back(), share.coordinates.back(), lanes_);
  }
  return {nodes.Address(load_), tile_.builder.CreateICmpSLT(position, tile_.depth)};
}

llvm::Value* FactorShares::Load(const Share& share, llvm::Value* depth) const {
  const DType dtype = tile_.kernel[load_].dtype;
  const auto [address, exists] = Locate(share, depth);
  // Selecting the address, and not the value, leaves nothing waiting for the load.
  return tile_.builder.CreateAlignedLoad(tile_.nodes.elementwise().RegisterType(dtype, lanes_),
                                         tile_.nodes.OrZeros(exists, address),
                                         llvm::Align(std::min(16, lanes_ * ByteWidth(dtype))));
}

}  // namespace frit::gpu
