#include "codegen/gpu/tile_loader.h"

#include <algorithm>

namespace frit::gpu {
namespace {

constexpr int kVectorLanes = 4;

}  // namespace

TileLoader::TileLoader(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                       ThreadBlock& block, NodeId load, std::span<const NodeId> loops,
                       llvm::Value* first, int side)
    : builder_(builder),
      kernel_(kernel),
      nodes_(nodes),
      load_(load),
      loops_(loops),
      element_(nodes.elementwise().RegisterType(kernel[load].dtype, 1)),
      along_depth_(kernel.HasUnitStride(kernel[load], kernel.row_loops.back())),
      lanes_(kernel[load].aligned ? kVectorLanes : 1),
      // Padded by one vector, so that stores down a column spread over the banks.
      pitch_(side + kVectorLanes),
      slab_(block.SharedArray(element_, int64_t{pitch_} * kernel.schedule.tile_depth)) {
  const int threads = kernel.schedule.block_threads;
  const int depth = kernel.schedule.tile_depth;
  // Down a column of the slab, only a sector's worth of threads, for the same reason.
  const int across = along_depth_ ? std::max(8 / lanes_, threads / side) : side / lanes_;
  const auto [slow, fast] = block.DivideThread(across);
  llvm::Value* fast_start = builder.CreateNSWMul(fast, builder.getInt64(lanes_));
  const Values extents = nodes.Extents(loops);
  llvm::Value* count = EmitProductOf(builder, extents);
  for (int i = 0; i < (along_depth_ ? side : depth); i += threads / across) {
    for (int j = 0; j < (along_depth_ ? depth : side); j += across * lanes_) {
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

Values TileLoader::Fetch(llvm::Value* depth) {
  const Values extents = nodes_.Extents(kernel_.row_loops);
  llvm::Value* count = EmitProductOf(builder_, extents);
  Values fetched;
  for (const Share& share : shares_) {
    const NodeEmitter::Scope scope(nodes_);
    llvm::Value* position = builder_.CreateNSWAdd(depth, share.depth);
    llvm::Value* exists = builder_.CreateICmpSLT(position, count);
    const Values terms = EmitCoordinates(
        builder_, builder_.CreateSelect(exists, position, builder_.getInt64(0)), extents);
    nodes_.BindAll(kernel_.row_loops, terms);
    nodes_.BindAll(loops_, share.coordinates);
    if (along_depth_) {
      nodes_.BindVector(kernel_.row_loops.back(), terms.back(), lanes_);
    } else {
      nodes_.BindVector(loops_.back(), share.coordinates.back(), lanes_);
    }
    // Selecting the address, and not the value, leaves nothing waiting for the load.
    fetched.push_back(builder_.CreateAlignedLoad(
        nodes_.elementwise().RegisterType(kernel_[load_].dtype, lanes_),
        nodes_.OrZeros(exists, nodes_.Address(load_)), Alignment(lanes_)));
  }
  return fetched;
}

void TileLoader::Publish(std::span<llvm::Value* const> fetched) {
  for (size_t i = 0; i < shares_.size(); ++i) {
    llvm::Value* place = Place(shares_[i].point, shares_[i].depth);
    if (!along_depth_ || lanes_ == 1) {
      builder_.CreateAlignedStore(fetched[i], place, Alignment(lanes_));
      continue;
    }
    for (int lane = 0; lane < lanes_; ++lane) {
      builder_.CreateStore(builder_.CreateExtractElement(fetched[i], lane),
                           builder_.CreateConstGEP1_32(element_, place, lane * pitch_));
    }
  }
}

llvm::Value* TileLoader::Read(llvm::Value* point, int depth, int lanes) {
  return builder_.CreateAlignedLoad(nodes_.elementwise().RegisterType(kernel_[load_].dtype, lanes),
                                    Place(point, builder_.getInt64(depth)), Alignment(lanes));
}

llvm::Value* TileLoader::Place(llvm::Value* point, llvm::Value* depth) {
  return builder_.CreateGEP(element_, builder_.CreateGEP(element_, slab_, point),
                            builder_.CreateNSWMul(depth, builder_.getInt64(pitch_)));
}

llvm::Align TileLoader::Alignment(int lanes) const {
  return llvm::Align(std::min(16, lanes * ByteWidth(kernel_[load_].dtype)));
}

}  // namespace frit::gpu
