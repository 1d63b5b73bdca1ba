#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include <span>

namespace frit {

using Builder = llvm::IRBuilder<>;
using Values = llvm::SmallVector<llvm::Value*, 8>;

struct LoopRange {
  llvm::Value* begin;
  llvm::Value* end;
  int64_t step = 1;
  bool may_be_empty = false;
};

// for (i = begin; i < end; i += step) body(i). The body may replace the values in `state`, which
// are carried from turn to turn and out of the loop.
void EmitLoop(Builder& builder, const LoopRange& range, Values& state,
              llvm::function_ref<void(llvm::Value* i)> body);
void EmitLoop(Builder& builder, const LoopRange& range,
              llvm::function_ref<void(llvm::Value* i)> body);

// `otherwise` may be null.
void EmitIf(Builder& builder, llvm::Value* condition, llvm::function_ref<void()> then,
            llvm::function_ref<void()> otherwise = nullptr);

// For a branch that should get neither registers nor a place on the straight path.
void EmitRarely(Builder& builder, llvm::Value* condition, llvm::function_ref<void()> then);

// The row-major coordinates of `index`. The first extent is not used.
Values EmitCoordinates(Builder& builder, llvm::Value* index, std::span<llvm::Value* const> extents);
// Steps them on by one, with no division.
void EmitIncrement(Builder& builder, Values& coordinates, std::span<llvm::Value* const> extents);

llvm::Value* EmitProductOf(Builder& builder, std::span<llvm::Value* const> extents);
llvm::Value* EmitMin(Builder& builder, llvm::Value* a, llvm::Value* b);
llvm::Value* EmitMax(Builder& builder, llvm::Value* a, llvm::Value* b);
llvm::Value* EmitCeilDiv(Builder& builder, llvm::Value* a, llvm::Value* b);

inline constexpr int kCacheLineBytes = 64;
// Numbered as LLVM's localities are.
enum class CacheLevel : uint8_t { kSecond = 2, kFirst = 3 };
// The address need not be valid.
void EmitPrefetch(Builder& builder, llvm::Value* address, CacheLevel level);

// Memory on the stack, reserved once at the function's entry.
llvm::Value* EmitStackArray(Builder& builder, llvm::Type* element, int64_t count);

}  // namespace frit
