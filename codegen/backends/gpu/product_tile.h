#pragma once

#include <span>
#include <vector>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/kernel/product.h"

namespace frit::gpu {

// The square of a product's result that one block computes. Making it binds the batch loops.
struct ProductTile {
  ProductTile(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);

  // Emits `body` if the product has this row, with its loops bound.
  void EmitForRow(llvm::Value* row, llvm::function_ref<void()> body) const;
  // Finishes and stores a vector of the schedule. The column must be bound.
  void EmitEpilogue(llvm::Value* sum) const;

  Builder& builder;
  const Kernel& kernel;
  NodeEmitter& nodes;
  ThreadBlock& block;
  Product product;
  ProductLoops loops;
  int side;
  // Of the whole product.
  llvm::Value* rows;
  llvm::Value* columns;
  llvm::Value* depth;
  llvm::Value* first_row = nullptr;
  llvm::Value* first_column = nullptr;
};

// What one thread reads of one factor, a slab of the depth at a time. The factor is any load, so a
// convolution's windows and padding need no buffer of their own.
class FactorShares {
 public:
  // A vector of the slab. Its points are the tile's rows or its columns.
  struct Share {
    llvm::Value* point;
    llvm::Value* depth;
    Values coordinates;  // Of the point.
  };
  struct Source {
    llvm::Value* address;
    llvm::Value* exists;  // False past the end of the depth, where the address must not be read.
  };

  // Vectors have `aligned_lanes` if the load is aligned. If memory runs along the depth,
  // `depth_run` neighbouring elements go to neighbouring threads.
  FactorShares(const ProductTile& tile, NodeId load, int aligned_lanes, int depth_run);

  // Whether memory, and so threads and lanes, run along the depth.
  bool along_depth() const { return along_depth_; }
  int lanes() const { return lanes_; }
  const std::vector<Share>& shares() const { return shares_; }

  // In the slab that starts at `depth`.
  Source Locate(const Share& share, llvm::Value* depth) const;
  // Zero past the end.
  llvm::Value* Load(const Share& share, llvm::Value* depth) const;

 private:
  const ProductTile& tile_;
  NodeId load_;
  std::span<const NodeId> loops_;
  bool along_depth_;
  int lanes_;
  std::vector<Share> shares_;
};

void EmitTensorCoreProduct(const ProductTile& tile);

}  // namespace frit::gpu
