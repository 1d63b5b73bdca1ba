#pragma once

#include <span>

#include "codegen/backends/gpu/product_tile.h"

namespace frit::gpu {

// Brings one f32 or f64 factor of a product into shared memory, a slab of the depth at a time.
//
// Fetching and publishing are apart, so that the next slab's loads are in flight during the
// arithmetic on this one.
class TileLoader {
 public:
  TileLoader(const ProductTile& tile, NodeId load);

  FactorShares& factor() { return factor_; }

  // This thread's share of the next slab. What lies past the end is zero.
  Values Fetch();
  void Publish(std::span<llvm::Value* const> fetched);
  // `lanes` neighbouring points of the published slab, from a multiple of `lanes` on.
  llvm::Value* Read(llvm::Value* point, int depth, int lanes);

 private:
  llvm::Value* Place(llvm::Value* point, llvm::Value* depth);
  llvm::Align Alignment(int lanes) const;

  Builder& builder_;
  FactorShares factor_;
  llvm::Type* element_;
  int pitch_;  // Of the slab's rows, which run along the points.
  llvm::Value* slab_;
};

}  // namespace frit::gpu
