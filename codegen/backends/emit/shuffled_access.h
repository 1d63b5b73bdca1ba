#pragma once

#include "codegen/backends/emit/control_flow.h"
#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"

namespace frit {

// A load or store whose lanes lie a few elements apart, or in reverse. It moves whole vectors, and
// shuffles them in registers.
struct ShuffledAccess {
  llvm::Type* element;
  int lanes;
  int stride;
  llvm::Value* mask;  // Null if all lanes take part.

  // If not, going lane by lane is no slower.
  static bool Pays(int lanes, int stride, bool needs_mask, const Target& target);

  // Where its memory starts, given the first lane's address.
  llvm::Value* Lowest(Builder& builder, llvm::Value* first) const;
  llvm::Value* Load(Builder& builder, llvm::Value* lowest) const;
  void Store(Builder& builder, llvm::Value* value, llvm::Value* lowest) const;
};

// If `store` leaps along `loop` and others fill its gaps, all of them in the order of memory.
std::vector<NodeId> FindInterleavedStores(const Kernel& kernel, const KernelNode& store,
                                          NodeId loop);

// Stores the first lane of each part, then the second of each, and so on. `mask` may be null.
void StoreInterleaved(Builder& builder, const Values& parts, llvm::Value* address,
                      llvm::Value* mask);

}  // namespace frit
