#pragma once

#include <span>
#include <vector>

#include "codegen/backends/emit/node_emitter.h"

// A GPU has no instruction that divides integers, and takes dozens for it. These keep that out of
// loops: each divides only where it is made.
namespace frit::gpu {

// The coordinates of a position that moves by a fixed step. They have the type of the extents.
class Odometer {
 public:
  Odometer(Builder& builder, Values extents, int64_t step);

  Values Start(llvm::Value* position) const;
  // The first coordinate goes on counting past its extent.
  void Advance(std::span<llvm::Value*> coordinates) const;

 private:
  Builder& builder_;
  Values extents_;
  Values step_;
};

// Multiplies where a kernel's indices divide, as they do for a view whose axes cut across the
// loops. It serves the divisions that vary along any of `loops`.
class Reciprocals {
 public:
  Reciprocals(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, LoopSet loops);

  // Binds those whose loops are all bound.
  void Bind() const;

 private:
  struct Division {
    NodeId node;
    llvm::Value* multiplier;
    llvm::Value* shift;
  };

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  std::vector<Division> divisions_;
};

}  // namespace frit::gpu
