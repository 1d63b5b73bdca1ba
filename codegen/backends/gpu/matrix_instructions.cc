#include "codegen/backends/gpu/matrix_instructions.h"

#include <llvm/IR/InlineAsm.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace frit::gpu {
namespace {

llvm::Value* EmitCall(Builder& builder, llvm::Type* result, const std::string& text,
                      const char* constraints, const Values& operands) {
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* operand : operands) types.push_back(operand->getType());
  llvm::CallInst* call =
      builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text,
                                              constraints, /*hasSideEffects=*/true),
                         operands);
  call->setConvergent();
  return call;
}

Values EmitCallForFour(Builder& builder, llvm::Type* type, const std::string& text,
                       const char* constraints, const Values& operands) {
  llvm::Value* results =
      EmitCall(builder, llvm::StructType::get(type, type, type, type), text, constraints, operands);
  Values values;
  for (int i = 0; i < 4; ++i) values.push_back(builder.CreateExtractValue(results, i));
  return values;
}

}  // namespace

void EmitPtx(Builder& builder, const std::string& text, const char* constraints,
             const Values& operands) {
  EmitCall(builder, builder.getVoidTy(), text, constraints, operands);
}

void EmitAsynchronousCopy(Builder& builder, llvm::Value* place, llvm::Value* source,
                          llvm::Value* exists, int bytes) {
  // Only whole chunks can go past the first cache.
  EmitPtx(
      builder,
      absl::StrCat("cp.async.", bytes == 16 ? "cg" : "ca", ".shared.global [$0], [$1], ", bytes,
                   ", $2;"),
      "r,l,r",
      {place, source, builder.CreateSelect(exists, builder.getInt32(bytes), builder.getInt32(0))});
}

Values EmitLoadMatrices(Builder& builder, llvm::Value* line, bool transposes) {
  return EmitCallForFour(builder, builder.getInt32Ty(),
                         absl::StrCat("ldmatrix.sync.aligned.m8n8.x4", transposes ? ".trans" : "",
                                      ".shared.b16 {$0, $1, $2, $3}, [$4];"),
                         "=r,=r,=r,=r,r", {line});
}

void EmitMatrixProduct(Builder& builder, DType dtype, std::span<llvm::Value* const> rows,
                       std::span<llvm::Value* const> columns, std::span<llvm::Value*> sums) {
  const bool is_wide = dtype == DType::kFloat32;
  const char* type = is_wide ? ".tf32" : (dtype == DType::kFloat16 ? ".f16" : ".bf16");
  const std::string text =
      absl::StrCat("mma.sync.aligned.m16n8k", is_wide ? 8 : 16, ".row.col.f32", type, type,
                   ".f32 {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};");
  Values operands(rows.begin(), rows.begin() + 4);
  operands.append(columns.begin(), columns.begin() + 2);
  operands.append(sums.begin(), sums.begin() + 4);
  std::ranges::copy(EmitCallForFour(builder, builder.getFloatTy(), text,
                                    "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f", operands),
                    sums.begin());
}

llvm::Value* EmitToTf32(Builder& builder, llvm::Value* bits) {
  return EmitCall(builder, builder.getInt32Ty(), "cvt.rna.tf32.f32 $0, $1;", "=r,f",
                  {builder.CreateBitCast(bits, builder.getFloatTy())});
}

}  // namespace frit::gpu
