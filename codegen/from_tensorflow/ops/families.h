#pragma once

#include "codegen/from_tensorflow/lowering/op_table.h"

// Each function adds the ops of the file that it is named after.
namespace frit::ops {

void AddActivationOps(OpTable& table);
void AddArithmeticOps(OpTable& table);
void AddBlockOps(OpTable& table);
void AddCheckOps(OpTable& table);
void AddColorOps(OpTable& table);
void AddConvolutionOps(OpTable& table);
void AddDiagonalOps(OpTable& table);
void AddGatherOps(OpTable& table);
void AddGeneratorOps(OpTable& table);
void AddIdentityOps(OpTable& table);
void AddLayoutOps(OpTable& table);
void AddLogicOps(OpTable& table);
void AddLossOps(OpTable& table);
void AddMathOps(OpTable& table);
void AddNormalizationOps(OpTable& table);
void AddOptimizerOps(OpTable& table);
void AddPoolingOps(OpTable& table);
void AddProductOps(OpTable& table);
void AddQuantizationOps(OpTable& table);
void AddRangedOps(OpTable& table);
void AddUniformOps(OpTable& table);
void AddXlaProductOps(OpTable& table);
void AddRandomOps(OpTable& table);
void AddRecurrentOps(OpTable& table);
void AddReductionOps(OpTable& table);
void AddResizingOps(OpTable& table);
void AddWarpingOps(OpTable& table);
void AddScatterOps(OpTable& table);
void AddSearchingOps(OpTable& table);
void AddShapeOps(OpTable& table);
void AddSlicingOps(OpTable& table);
void AddVariableOps(OpTable& table);

// These build on the ops above, and are called after them.
void AddComplexOps(OpTable& table);
void AddFusedOps(OpTable& table);

}  // namespace frit::ops
