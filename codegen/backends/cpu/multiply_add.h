#pragma once

#include "codegen/backends/cpu/multipliers.h"
#include "codegen/backends/emit/control_flow.h"
#include "codegen/backends/llvm/elementwise.h"

namespace frit::cpu {

// Emits the steps of a product's tile, on whole registers, with one of the target's multipliers.
class MultiplyAddEmitter {
 public:
  MultiplyAddEmitter(Builder& builder, const Target& target, DType lhs, DType rhs, DType sum);

  // The left factors of one lane, in every lane.
  llvm::Value* LoadLeft(llvm::Value* address);
  llvm::Value* LoadLeftPair(llvm::Value* address);  // Two floats, in every two lanes.
  llvm::Value* LoadRight(llvm::Value* address);
  llvm::Value* MultiplyAdd(llvm::Value* left, llvm::Value* right, llvm::Value* sum);

 private:
  // Calls the intrinsic on the operands' bits, whatever lanes it sees in them.
  llvm::Value* Call(llvm::Intrinsic::ID intrinsic, Values operands,
                    llvm::ArrayRef<llvm::Type*> overloads = {});
  llvm::Value* SumPairs(llvm::Value* a, llvm::Value* b);

  Builder& builder_;
  ElementwiseEmitter elementwise_;
  Multiplier multiplier_;
  DType lhs_;
  DType rhs_;
  DType sum_;
  int lanes_;
};

}  // namespace frit::cpu
