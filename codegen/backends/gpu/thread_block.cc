#include "codegen/backends/gpu/thread_block.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>

namespace frit::gpu {

ThreadBlock::ThreadBlock(Builder& builder, llvm::Value* number)
    : builder_(builder),
      number_(number),
      thread_(
          builder.CreateZExt(builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {}),
                             builder.getInt64Ty())) {}

std::pair<llvm::Value*, llvm::Value*> ThreadBlock::DivideThread(int divisor) {
  return {builder_.CreateLShr(thread_, std::countr_zero(static_cast<unsigned>(divisor))),
          builder_.CreateAnd(thread_, divisor - 1)};
}

llvm::Value* ThreadBlock::ThreadBits(int first, int count, int scale) {
  llvm::Value* bits = builder_.CreateAnd(builder_.CreateLShr(thread_, first), (1 << count) - 1);
  return builder_.CreateNSWMul(bits, builder_.getInt64(scale));
}

void ThreadBlock::Barrier() {
  builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                           {builder_.getInt32(0)});
}

llvm::Value* ThreadBlock::ExchangeInWarp(llvm::Value* value, int distance) {
  const unsigned width = value->getType()->getScalarSizeInBits();
  llvm::Type* bits_type = builder_.getIntNTy(width);
  llvm::Value* bits = builder_.CreateBitCast(value, bits_type);
  llvm::Value* result = nullptr;
  for (unsigned low = 0; low < width; low += 32) {
    llvm::Value* word = low == 0 ? bits : builder_.CreateLShr(bits, low);
    word = builder_.CreateIntrinsic(
        llvm::Intrinsic::nvvm_shfl_sync_bfly_i32,
        {builder_.getInt32(UINT32_MAX), builder_.CreateZExtOrTrunc(word, builder_.getInt32Ty()),
         builder_.getInt32(distance), builder_.getInt32(kWarpSize - 1)});
    word = builder_.CreateZExtOrTrunc(word, bits_type);
    result = low == 0 ? word : builder_.CreateOr(result, builder_.CreateShl(word, low));
  }
  return builder_.CreateBitCast(result, value->getType());
}

llvm::Value* ThreadBlock::Ballot(llvm::Value* condition) {
  return builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync,
                                  {builder_.getInt32(UINT32_MAX), condition});
}

llvm::Value* ThreadBlock::BarrierAnd(llvm::Value* condition) {
  auto* type = llvm::FunctionType::get(builder_.getInt1Ty(), {builder_.getInt1Ty()}, false);
  llvm::CallInst* call =
      builder_.CreateCall(llvm::InlineAsm::get(type, "bar.red.and.pred $0, 0, $1;",
                                               "=b,b,~{memory}", /*hasSideEffects=*/true),
                          {condition});
  call->setConvergent();
  return call;
}

// It is all dynamic, since only that kind may exceed 48 KiB.
llvm::Value* ThreadBlock::SharedArray(llvm::Type* element, int64_t count) {
  constexpr const char* kName = "frit_shared";
  constexpr int kAlignment = 16;
  llvm::Module& module = *builder_.GetInsertBlock()->getModule();
  llvm::GlobalVariable* memory = module.getNamedGlobal(kName);
  if (memory == nullptr) {
    memory = new llvm::GlobalVariable(module, llvm::ArrayType::get(builder_.getInt8Ty(), 0), false,
                                      llvm::GlobalValue::ExternalLinkage, nullptr, kName, nullptr,
                                      llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    memory->setAlignment(llvm::Align(kAlignment));
  }
  llvm::Value* array = builder_.CreatePtrAdd(memory, builder_.getInt64(used_bytes_));
  used_bytes_ += static_cast<int64_t>(
      llvm::alignTo(module.getDataLayout().getTypeAllocSize(element) * count, kAlignment));
  most_bytes_ = std::max(most_bytes_, used_bytes_);
  return array;
}

}  // namespace frit::gpu
