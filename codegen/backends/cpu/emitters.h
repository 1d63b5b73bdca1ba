#pragma once

#include "codegen/backends/emit/node_emitter.h"

// The loops of a CPU kernel. Each emitter covers the work items in `items`, as schedule.h defines
// them.
namespace frit::cpu {

void EmitLoopNest(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                  const LoopRange& items);
void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, const LoopRange& items,
                 llvm::Value* lookahead);
void EmitBuckets(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                 const LoopRange& items);
void EmitInsertions(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                    const LoopRange& items);
void EmitWindow(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, const LoopRange& items);
void EmitSlide(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, const LoopRange& items);
void EmitTransform(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                   const LoopRange& items);

}  // namespace frit::cpu
