#include "codegen/backends/gpu/branches.h"

namespace frit::gpu {

void EmitDoWhile(Builder& builder, Values& state, llvm::function_ref<llvm::Value*()> body) {
  llvm::Value* goes_on = nullptr;
  llvm::BasicBlock* latch = nullptr;
  EmitLoop(builder, {builder.getInt32(0), builder.getInt32(1)}, state,
           [&](llvm::Value* /*unused*/) {
             goes_on = body();
             latch = builder.GetInsertBlock();
           });
  llvm::cast<llvm::BranchInst>(latch->getTerminator())->setCondition(goes_on);
}

void EmitUpdateIf(Builder& builder, llvm::Value* condition, Values& state,
                  llvm::function_ref<void()> body) {
  const Values before = state;
  llvm::BasicBlock* skipping = builder.GetInsertBlock();
  llvm::BasicBlock* updating = nullptr;
  EmitIf(builder, condition, [&] {
    body();
    updating = builder.GetInsertBlock();
  });
  for (size_t i = 0; i < state.size(); ++i) {
    llvm::PHINode* phi = builder.CreatePHI(state[i]->getType(), 2);
    phi->addIncoming(before[i], skipping);
    phi->addIncoming(state[i], updating);
    state[i] = phi;
  }
}

}  // namespace frit::gpu
