#include "codegen/ops/families.h"

#include "codegen/lowering/lower_graph.h"

namespace frit {

void RegisterLoweredOps(OpRegistry& registry) {
  ops::OpTable table(registry);
  ops::AddActivationOps(table);
  ops::AddArithmeticOps(table);
  ops::AddBlockOps(table);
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
  ops::AddPoolingOps(table);
  ops::AddProductOps(table);
  ops::AddReductionOps(table);
  ops::AddScatterOps(table);
  ops::AddShapeOps(table);
  ops::AddSlicingOps(table);
  ops::AddVariableOps(table);
}

}  // namespace frit
