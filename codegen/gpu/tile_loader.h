#pragma once

#include <span>

#include "codegen/gpu/emitters.h"

namespace frit::gpu {

// Brings one operand of a product into shared memory, a slab of the depth at a time. The operand is
// any load, so a convolution's windows and padding need no buffer of their own.
//
// Fetching and publishing are apart, so that the next slab's loads are in flight during the
// arithmetic on this one.
class TileLoader {
 public:
  // The operand varies along `loops`, taken as one axis. The tile has `side` of its points, from
  // `first` on.
  TileLoader(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block,
             NodeId load, std::span<const NodeId> loops, llvm::Value* first, int side);

  // This thread's share of the slab that starts at `depth`. What lies past the end is zero.
  Values Fetch(llvm::Value* depth);
  void Publish(std::span<llvm::Value* const> fetched);
  // `lanes` neighbouring points of the published slab, from a multiple of `lanes` on.
  llvm::Value* Read(llvm::Value* point, int depth, int lanes);

 private:
  struct Share {
    llvm::Value* point;
    llvm::Value* depth;
    Values coordinates;  // Along `loops_`.
  };

  llvm::Value* Place(llvm::Value* point, llvm::Value* depth);
  llvm::Align Alignment(int lanes) const;

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  NodeId load_;
  std::span<const NodeId> loops_;
  llvm::Type* element_;
  bool along_depth_;  // Whether memory, and so threads and lanes, run along the depth.
  int lanes_;
  int pitch_;  // Of the slab's rows, which run along the points.
  llvm::Value* slab_;
  std::vector<Share> shares_;
};

}  // namespace frit::gpu
