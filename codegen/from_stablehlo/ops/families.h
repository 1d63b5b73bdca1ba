#pragma once

#include "codegen/from_stablehlo/lowering/op_context.h"

// The lowerings, a file for each family of ops.
namespace frit::stablehlo {

void AddArithmetic(OpTable& table);
void AddCalls(OpTable& table);
void AddControlFlow(OpTable& table);
void AddConversions(OpTable& table);
void AddConvolution(OpTable& table);
void AddIndexing(OpTable& table);
void AddLogic(OpTable& table);
void AddMovement(OpTable& table);
void AddProducts(OpTable& table);
void AddReductions(OpTable& table);
void AddSolvers(OpTable& table);
void AddSorting(OpTable& table);
void AddWindows(OpTable& table);

}  // namespace frit::stablehlo
