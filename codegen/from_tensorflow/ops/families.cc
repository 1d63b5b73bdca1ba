#include "codegen/from_tensorflow/ops/families.h"

#include "codegen/from_tensorflow/ops/lowered_ops.h"

namespace frit {

void RegisterLoweredOps(OpRegistry& registry) {
  ops::OpTable table(registry);
  ops::AddActivationOps(table);
  ops::AddArithmeticOps(table);
  ops::AddBlockOps(table);
  ops::AddCheckOps(table);
  ops::AddColorOps(table);
  ops::AddConvolutionOps(table);
  ops::AddDiagonalOps(table);
  ops::AddGatherOps(table);
  ops::AddGeneratorOps(table);
  ops::AddIdentityOps(table);
  ops::AddLayoutOps(table);
  ops::AddLogicOps(table);
  ops::AddLossOps(table);
  ops::AddMathOps(table);
  ops::AddNormalizationOps(table);
  ops::AddOptimizerOps(table);
  ops::AddPoolingOps(table);
  ops::AddProductOps(table);
  ops::AddQuantizationOps(table);
  ops::AddRangedOps(table);
  ops::AddUniformOps(table);
  ops::AddXlaProductOps(table);
  ops::AddRandomOps(table);
  ops::AddRecurrentOps(table);
  ops::AddReductionOps(table);
  ops::AddResizingOps(table);
  ops::AddWarpingOps(table);
  ops::AddScatterOps(table);
  ops::AddSearchingOps(table);
  ops::AddShapeOps(table);
  ops::AddSlicingOps(table);
  ops::AddVariableOps(table);
  ops::AddComplexOps(table);
  ops::AddFusedOps(table);
}

}  // namespace frit
