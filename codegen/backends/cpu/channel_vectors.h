#pragma once

#include "codegen/backends/cpu/window_schedule.h"
#include "codegen/backends/emit/node_emitter.h"

namespace frit::cpu {

// The loop of a window's kernel along the channels, and the loads of its image.
class ChannelVectors {
 public:
  ChannelVectors(Builder& builder, const Kernel& kernel, const WindowSum& window,
                 NodeEmitter& nodes);

  // Runs `body` with the loop bound to each vector of those channels.
  void ForEach(llvm::Value* begin, llvm::Value* end, llvm::function_ref<void()> body);

  // From where the image has a pixel to where it has what the current vector reads.
  llvm::Value* InPixel(llvm::Value* pixel);
  llvm::Value* Load(llvm::Value* address);
  bool HasGroups() const { return schedule_.cpu().group_outputs > 1; }

 private:
  llvm::Value* InputOf(llvm::Value* channel);

  Builder& builder_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  NodeId loop_;
  DType dtype_;
  // Of the current vector.
  llvm::Value* first_ = nullptr;
  llvm::Value* end_ = nullptr;  // Null if it is whole.
};

}  // namespace frit::cpu
