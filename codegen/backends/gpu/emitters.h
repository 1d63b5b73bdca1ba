#pragma once

#include "codegen/backends/emit/node_emitter.h"
#include "codegen/backends/gpu/thread_block.h"

// What one thread of a GPU kernel does.
namespace frit::gpu {

void EmitLoopNest(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitAttention(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitTranspose(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitSort(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);
void EmitScatter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block);

}  // namespace frit::gpu
