#pragma once

#include <span>
#include <vector>

#include "codegen/backends/gpu/coordinates.h"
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
  Reciprocals reciprocals;
  llvm::Value* first_row = nullptr;
  llvm::Value* first_column = nullptr;
};

// What one thread reads of one factor, a slab of the depth at a time. The factor is any load, so a
// convolution's windows and padding need no buffer of their own. It goes through the slabs in
// order, and a loop over them carries its cursor.
class FactorShares {
 public:
  // A vector of the slab. Its points are the tile's rows or its columns.
  struct Share {
    llvm::Value* point;
    llvm::Value* depth;
    Values coordinates;  // Of the point.
    llvm::Value* base;   // The part of its address that no slab changes.
    int odometer;        // Which of the cursor's has its depth.
  };
  struct Source {
    llvm::Value* address;
    // False in padding and past the end of the depth, where the address must not be read.
    llvm::Value* exists;
  };

  // Vectors have `aligned_lanes` if the load is aligned. If memory runs along the depth,
  // `depth_run` neighbouring elements go to neighbouring threads.
  FactorShares(const ProductTile& tile, NodeId load, int aligned_lanes, int depth_run);

  // Whether memory, and so threads and lanes, run along the depth.
  bool along_depth() const { return along_depth_; }
  int lanes() const { return lanes_; }
  const std::vector<Share>& shares() const { return shares_; }

  // The i32 depth at which the current slab starts. Unless the factor is flat, the coordinates of
  // each of the thread's depths in that slab follow.
  Values& cursor() { return cursor_; }
  void NextSlab();

  // In the current slab.
  Source Locate(const Share& share) const;
  // Zero where it does not exist.
  llvm::Value* Load(const Share& share) const;

 private:
  void AddShare(llvm::Value* point, llvm::Value* depth, int odometer);
  // Of the load's index, those that vary along the depth.
  std::vector<size_t> DepthTerms() const;
  void BindFlatDepth(llvm::Value* position) const;

  const ProductTile& tile_;
  Builder& builder_;
  NodeId load_;
  bool is_lhs_;
  bool is_flat_;
  std::span<const NodeId> loops_;
  bool along_depth_;
  int lanes_;
  Odometer odometer_;
  std::vector<Share> shares_;
  Values cursor_;
};

// EmitLoop, which also carries both factors' cursors.
void EmitSlabLoop(const ProductTile& tile, FactorShares& lhs, FactorShares& rhs, Values& state,
                  llvm::function_ref<void()> body);

void EmitTensorCoreProduct(const ProductTile& tile);

}  // namespace frit::gpu
