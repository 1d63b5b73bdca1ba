#include "codegen/backends/cpu/channel_vectors.h"

namespace frit::cpu {

ChannelVectors::ChannelVectors(Builder& builder, const Kernel& kernel, const WindowSum& window,
                               NodeEmitter& nodes)
    : builder_(builder),
      schedule_(kernel.schedule),
      nodes_(nodes),
      loop_(kernel.outer_loops.back()),
      dtype_(kernel[window.sum].dtype) {}

void ChannelVectors::ForEach(llvm::Value* begin, llvm::Value* end,
                             llvm::function_ref<void()> body) {
  const int lanes = schedule_.lanes;
  const auto emit = [&](llvm::Value* first, bool is_masked) {
    const NodeEmitter::Scope scope(nodes_);
    first_ = first;
    end_ = is_masked ? end : nullptr;
    nodes_.BindVector(loop_, first, lanes,
                      is_masked ? nodes_.MaskBelow(first, end, lanes) : nullptr);
    body();
  };
  const bool has_tail = schedule_.cpu().tail_lanes > 0;
  if (!has_tail || nodes_.target().HasMaskedMoves()) {
    return EmitLoop(builder_, {begin, end, lanes},
                    [&](llvm::Value* first) { emit(first, has_tail); });
  }
  llvm::Value* whole_end = builder_.CreateAnd(end, -int64_t{lanes});
  EmitLoop(builder_, {begin, whole_end, lanes, true},
           [&](llvm::Value* first) { emit(first, false); });
  EmitIf(builder_, builder_.CreateICmpSLT(whole_end, end), [&] { emit(whole_end, true); });
}

llvm::Value* ChannelVectors::InputOf(llvm::Value* channel) {
  if (!HasGroups()) return channel;
  return builder_.CreateNSWMul(
      builder_.CreateUDiv(channel, builder_.getInt64(schedule_.cpu().group_outputs)),
      builder_.getInt64(schedule_.cpu().group_inputs));
}

llvm::Value* ChannelVectors::InPixel(llvm::Value* pixel) {
  return builder_.CreateGEP(nodes_.elementwise().RegisterType(dtype_, 1), pixel, InputOf(first_));
}

// With groups, it loads one input of each, and repeats that for all its outputs.
llvm::Value* ChannelVectors::Load(llvm::Value* address) {
  const int lanes = schedule_.lanes;
  const int inputs = schedule_.cpu().group_inputs;
  const int outputs = schedule_.cpu().group_outputs;
  llvm::Type* type = nodes_.elementwise().RegisterType(dtype_, lanes);
  const llvm::Align alignment(ByteWidth(dtype_));
  if (!HasGroups() && end_ == nullptr) return builder_.CreateAlignedLoad(type, address, alignment);

  llvm::SmallVector<int, 32> picks;
  llvm::SmallVector<llvm::Constant*, 32> is_picked(lanes, builder_.getFalse());
  for (int lane = 0; lane < lanes; ++lane) {
    picks.push_back(lane / outputs * inputs);
    is_picked[picks.back()] = builder_.getTrue();
  }
  llvm::Value* mask = llvm::ConstantVector::get(is_picked);
  if (end_ != nullptr)
    mask = builder_.CreateAnd(nodes_.MaskBelow(InputOf(first_), InputOf(end_), lanes), mask);
  return builder_.CreateShuffleVector(
      builder_.CreateMaskedLoad(type, address, alignment, mask, llvm::Constant::getNullValue(type)),
      picks);
}

}  // namespace frit::cpu
