#pragma once

#include "codegen/backends/emit/control_flow.h"

namespace frit::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kSharedSpace = 3;

// What a kernel's code can ask of the block of threads that runs it.
class ThreadBlock {
 public:
  // `number` counts from the step's first block.
  ThreadBlock(Builder& builder, llvm::Value* number);

  // Both are i64.
  llvm::Value* number() const { return number_; }
  llvm::Value* thread() const { return thread_; }
  // The thread's number, divided by a power of two: the quotient and the remainder.
  std::pair<llvm::Value*, llvm::Value*> DivideThread(int divisor);
  // Bits `first` to `first + count - 1` of the thread's number, times `scale`.
  llvm::Value* ThreadBits(int first, int count, int scale = 1);

  // Every thread of the block must reach a barrier, and every thread of the warp the other two.
  void Barrier();
  // The scalar that the warp's lane at `lane ^ distance` holds.
  llvm::Value* ExchangeInWarp(llvm::Value* value, int distance);
  // An i32 with a bit for each lane of the warp.
  llvm::Value* Ballot(llvm::Value* condition);

  // A barrier that tells whether `condition` holds in every thread.
  llvm::Value* BarrierAnd(llvm::Value* condition);

  llvm::Value* SharedArray(llvm::Type* element, int64_t count);
  // A block runs only one member of a batch, so each member's arrays take the place of the last's.
  void StartMember() { used_bytes_ = 0; }
  // What a launch must ask for.
  int64_t shared_bytes() const { return most_bytes_; }

 private:
  Builder& builder_;
  llvm::Value* number_;
  llvm::Value* thread_;
  int64_t used_bytes_ = 0;
  int64_t most_bytes_ = 0;
};

}  // namespace frit::gpu
