#pragma once

#include "codegen/backends/emit/control_flow.h"

// Control flow that depends on data. As in EmitLoop, a body may replace the values in `state`.
namespace frit::gpu {

// The body returns whether to run it again.
void EmitDoWhile(Builder& builder, Values& state, llvm::function_ref<llvm::Value*()> body);

void EmitUpdateIf(Builder& builder, llvm::Value* condition, Values& state,
                  llvm::function_ref<void()> body);

}  // namespace frit::gpu
