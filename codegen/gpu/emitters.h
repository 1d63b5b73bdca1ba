#pragma once

#include "codegen/emit/node_emitter.h"
#include "codegen/gpu/thread_block.h"

// What one thread of a GPU kernel does.
namespace frit::gpu {

void EmitLoopNest(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);

}  // namespace frit::gpu
