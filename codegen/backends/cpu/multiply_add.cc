#include "codegen/backends/cpu/multiply_add.h"

#include <array>

#include "codegen/backends/cpu/tuning.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "runtime/base/check.h"

namespace frit::cpu {

MultiplyAddEmitter::MultiplyAddEmitter(Builder& builder, const Target& target, DType lhs, DType rhs,
                                       DType sum)
    : builder_(builder),
      elementwise_(builder, target),
      multiplier_(MultiplierFor(lhs, rhs, target)),
      lhs_(lhs),
      rhs_(rhs),
      sum_(sum),
      lanes_(NativeLanes(target, ByteWidth(sum))) {}

llvm::Value* MultiplyAddEmitter::LoadLeft(llvm::Value* address) {
  llvm::Type* word = elementwise_.RegisterType(sum_, 1);
  return builder_.CreateVectorSplat(
      lanes_, builder_.CreateAlignedLoad(word, address, llvm::Align(ByteWidth(lhs_))));
}

llvm::Value* MultiplyAddEmitter::LoadLeftPair(llvm::Value* address) {
  llvm::Value* pair =
      builder_.CreateAlignedLoad(builder_.getDoubleTy(), address, llvm::Align(ByteWidth(lhs_)));
  return builder_.CreateBitCast(builder_.CreateVectorSplat(lanes_ / 2, pair),
                                elementwise_.RegisterType(sum_, lanes_));
}

llvm::Value* MultiplyAddEmitter::LoadRight(llvm::Value* address) {
  llvm::Value* right =
      builder_.CreateAlignedLoad(elementwise_.RegisterType(rhs_, lanes_ * TermsPerLane(lhs_)),
                                 address, llvm::Align(ByteWidth(rhs_)));
  if (ByteWidth(rhs_) == ByteWidth(lhs_)) return right;
  return elementwise_.Emit(ir::Opcode::kConvert, lhs_, rhs_, std::array{right});
}

llvm::Value* MultiplyAddEmitter::MultiplyAdd(llvm::Value* left, llvm::Value* right,
                                             llvm::Value* sum) {
  namespace Intrinsic = llvm::Intrinsic;
  const bool is_widest = lanes_ == 16;
  switch (multiplier_) {
    case Multiplier::kPlain:
      return elementwise_.Emit(ir::Opcode::kFma, sum_, sum_, std::array{left, right, sum});
    case Multiplier::kMixedBytes:
      return Call(
          is_widest ? Intrinsic::x86_avx512_vpdpbusd_512 : Intrinsic::x86_avx512_vpdpbusd_256,
          {sum, left, right});
    case Multiplier::kSmallBytes: {
      llvm::Value* pairs =
          Call(is_widest ? Intrinsic::x86_avx512_pmaddubs_w_512 : Intrinsic::x86_avx2_pmadd_ub_sw,
               {left, right});
      return builder_.CreateAdd(sum, SumPairs(pairs, llvm::ConstantInt::get(pairs->getType(), 1)));
    }
    case Multiplier::kSignedBytes:
      return Call(Intrinsic::aarch64_neon_sdot, {sum, right, left},
                  {sum->getType(), right->getType()});
    case Multiplier::kShorts: return builder_.CreateAdd(sum, SumPairs(left, right));
    case Multiplier::kBFloat16:
      return Call(Intrinsic::x86_avx512bf16_dpbf16ps_512, {sum, right, left});
    case Multiplier::kNone: break;
  }
  FRIT_UNREACHABLE();
}

llvm::Value* MultiplyAddEmitter::Call(llvm::Intrinsic::ID intrinsic, Values operands,
                                      llvm::ArrayRef<llvm::Type*> overloads) {
  llvm::Function* callee = llvm::Intrinsic::getOrInsertDeclaration(
      builder_.GetInsertBlock()->getModule(), intrinsic, overloads);
  for (unsigned i = 0; i < operands.size(); ++i)
    operands[i] = builder_.CreateBitCast(operands[i], callee->getArg(i)->getType());
  return builder_.CreateCall(callee, operands);
}

llvm::Value* MultiplyAddEmitter::SumPairs(llvm::Value* a, llvm::Value* b) {
  if (lanes_ == 16) return Call(llvm::Intrinsic::x86_avx512_pmaddw_d_512, {a, b});
  return Call(lanes_ == 8 ? llvm::Intrinsic::x86_avx2_pmadd_wd : llvm::Intrinsic::x86_sse2_pmadd_wd,
              {a, b});
}

}  // namespace frit::cpu
