#pragma once

#include <span>
#include <string>

#include "codegen/backends/emit/control_flow.h"
#include "runtime/tensor/dtype.h"

// The warp-level matrix instructions of sm_80 and later. LLVM's intrinsics for them would bring in
// its half type, which Frit keeps as bits, so they are inline PTX.
namespace frit::gpu {

// An instruction with no result.
void EmitPtx(Builder& builder, const std::string& text, const char* constraints = "",
             const Values& operands = {});

// Starts to copy 4 or 16 bytes to an i32 address in shared memory, or zeros unless the source
// `exists`.
void EmitAsynchronousCopy(Builder& builder, llvm::Value* place, llvm::Value* source,
                          llvm::Value* exists, int bytes);

// Reads four matrices of 8 lines of 16 bytes, and gives an i32 of each. Lane 8m + i names line i of
// matrix m by its i32 address in shared memory. Transposing is for 16-bit elements.
Values EmitLoadMatrices(Builder& builder, llvm::Value* line, bool transposes);

// Adds a product of 16 rows by 8 columns, over a depth of 32 bytes, to a lane's four f32 `sums`:
// two neighbouring columns, from 2 * (lane % 4) on, of the row lane / 4, and then of the row 8
// below. The factors are four and two i32. If `dtype` is f32 they must have been through
// EmitToTf32.
void EmitMatrixProduct(Builder& builder, DType dtype, std::span<llvm::Value* const> rows,
                       std::span<llvm::Value* const> columns, std::span<llvm::Value*> sums);

// Rounds the bits of an f32 to the nearest number with ten bits of fraction.
llvm::Value* EmitToTf32(Builder& builder, llvm::Value* bits);

}  // namespace frit::gpu
