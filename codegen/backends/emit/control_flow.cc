#include "codegen/backends/emit/control_flow.h"

#include <llvm/IR/MDBuilder.h>

#include "runtime/tensor/buffer.h"

namespace frit {
namespace {

llvm::BasicBlock* NewBlock(Builder& builder) {
  return llvm::BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

llvm::Value* Like(llvm::Value* value, int64_t constant) {
  return llvm::ConstantInt::getSigned(value->getType(), constant);
}

}  // namespace

void EmitLoop(Builder& builder, const LoopRange& range, Values& state,
              llvm::function_ref<void(llvm::Value*)> body) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = NewBlock(builder);
  llvm::BasicBlock* after = NewBlock(builder);
  if (range.may_be_empty) {
    builder.CreateCondBr(builder.CreateICmpSLT(range.begin, range.end), loop, after);
  } else {
    builder.CreateBr(loop);
  }
  const auto phi_from_before = [&](llvm::Value* value) {
    llvm::PHINode* phi = builder.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, before);
    return phi;
  };

  builder.SetInsertPoint(loop);
  const Values initial = state;
  llvm::PHINode* counter = phi_from_before(range.begin);
  llvm::SmallVector<llvm::PHINode*, 8> carried;
  for (llvm::Value*& value : state) value = carried.emplace_back(phi_from_before(value));
  body(counter);
  llvm::BasicBlock* latch = builder.GetInsertBlock();
  llvm::Value* next = builder.CreateNSWAdd(counter, Like(counter, range.step));
  counter->addIncoming(next, latch);
  for (size_t i = 0; i < state.size(); ++i) carried[i]->addIncoming(state[i], latch);
  builder.CreateCondBr(builder.CreateICmpSLT(next, range.end), loop, after);

  after->moveAfter(latch);
  builder.SetInsertPoint(after);
  if (!range.may_be_empty) return;
  for (size_t i = 0; i < state.size(); ++i) {
    llvm::PHINode* phi = phi_from_before(initial[i]);
    phi->addIncoming(state[i], latch);
    state[i] = phi;
  }
}

void EmitLoop(Builder& builder, const LoopRange& range,
              llvm::function_ref<void(llvm::Value*)> body) {
  Values no_state;
  EmitLoop(builder, range, no_state, body);
}

void EmitIf(Builder& builder, llvm::Value* condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise) {
  llvm::BasicBlock* if_true = NewBlock(builder);
  llvm::BasicBlock* after = NewBlock(builder);
  llvm::BasicBlock* if_false = otherwise ? NewBlock(builder) : after;
  builder.CreateCondBr(condition, if_true, if_false);
  const auto emit_arm = [&](llvm::BasicBlock* block, llvm::function_ref<void()> arm) {
    builder.SetInsertPoint(block);
    arm();
    builder.CreateBr(after);
  };
  emit_arm(if_true, then);
  if (otherwise) emit_arm(if_false, otherwise);
  after->moveAfter(builder.GetInsertBlock());
  builder.SetInsertPoint(after);
}

void EmitRarely(Builder& builder, llvm::Value* condition, llvm::function_ref<void()> then) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  EmitIf(builder, condition, then);
  // Far rarer than LLVM's "unlikely", which the loops inside the branch would outweigh.
  constexpr uint32_t kOdds = 1 << 30;
  before->getTerminator()->setMetadata(
      llvm::LLVMContext::MD_prof,
      llvm::MDBuilder(builder.getContext()).createBranchWeights(1, kOdds));
}

Values EmitCoordinates(Builder& builder, llvm::Value* index,
                       std::span<llvm::Value* const> extents) {
  Values coordinates(extents.size(), index);
  for (size_t i = extents.size(); i > 1; --i) {
    llvm::Value* quotient = builder.CreateUDiv(index, extents[i - 1]);
    coordinates[i - 1] = builder.CreateSub(index, builder.CreateMul(quotient, extents[i - 1]));
    coordinates[i - 2] = index = quotient;
  }
  return coordinates;
}

void EmitIncrement(Builder& builder, Values& coordinates, std::span<llvm::Value* const> extents) {
  llvm::Value* carry = builder.getTrue();
  for (size_t i = coordinates.size(); i-- > 0;) {
    llvm::Value*& digit = coordinates[i];
    digit = builder.CreateNSWAdd(digit, builder.CreateZExt(carry, digit->getType()));
    if (i == 0) break;
    carry = builder.CreateICmpEQ(digit, extents[i]);
    digit = builder.CreateSelect(carry, Like(digit, 0), digit);
  }
}

llvm::Value* EmitProductOf(Builder& builder, std::span<llvm::Value* const> extents) {
  llvm::Value* product = builder.getInt64(1);
  for (llvm::Value* extent : extents) product = builder.CreateNSWMul(product, extent);
  return product;
}

llvm::Value* EmitMin(Builder& builder, llvm::Value* a, llvm::Value* b) {
  return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
}

llvm::Value* EmitMax(Builder& builder, llvm::Value* a, llvm::Value* b) {
  return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
}

llvm::Value* EmitCeilDiv(Builder& builder, llvm::Value* a, llvm::Value* b) {
  return builder.CreateUDiv(builder.CreateAdd(a, builder.CreateSub(b, Like(b, 1))), b);
}

void EmitPrefetch(Builder& builder, llvm::Value* address, CacheLevel level) {
  constexpr int kRead = 0;
  constexpr int kData = 1;
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                          {address, builder.getInt32(kRead),
                           builder.getInt32(static_cast<int>(level)), builder.getInt32(kData)});
}

llvm::Value* EmitStackArray(Builder& builder, llvm::Type* element, int64_t count) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  Builder at_entry(&entry, entry.begin());
  llvm::AllocaInst* memory = at_entry.CreateAlloca(llvm::ArrayType::get(element, count));
  memory->setAlignment(llvm::Align(kBufferAlignment));
  return memory;
}

}  // namespace frit
