#include "codegen/backends/gpu/thread_block.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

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

llvm::Value* ThreadBlock::SharedArray(llvm::Type* element, int64_t count) {
  llvm::Module& module = *builder_.GetInsertBlock()->getModule();
  auto* type = llvm::ArrayType::get(element, count);
  auto* array = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage,
                                         llvm::UndefValue::get(type),
                                         "shared" + std::to_string(module.global_size()), nullptr,
                                         llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  array->setAlignment(llvm::Align(16));
  return array;
}

}  // namespace frit::gpu
