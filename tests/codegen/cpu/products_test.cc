// The ways in which a product's tiles get their right operand, and give up their sums.

#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/text.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

enum class Weights : uint8_t { kChanging, kStable };

// A dense layer, whose result may take the memory of its residual.
Function Layer(int64_t rows, int64_t columns, int64_t depth, Weights weights) {
  return BuildFunction(
      {{rows, depth}, {rows, columns}, {columns}, {depth, columns}},
      [](const Values& x) { return Values{Max(MatMul(x[0], x[3]) + x[2], 0) + x[1]}; },
      weights == Weights::kStable ? 2 : SIZE_MAX);
}

void ExpectRight(const Function& function) {
  CpuDevice device(3);
  const auto backend = *CreateCpuBackend(device);
  const std::vector<Tensor> arguments = RandomArguments(function);
  ASSERT_OK_AND_ASSIGN(const auto results, CompiledOn (*backend)(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), 5e-4)) << Print(function);
}

// Of the one step that each run takes.
Schedule OnlySchedule(const Function& function, const Target& target) {
  const std::vector<Kernel> kernels = KernelsOfSteps(*Compile({function.Clone()}, target));
  EXPECT_EQ(kernels.size(), 1) << Print(function);
  return kernels.back().schedule;
}

TEST(ProductsTest, ShallowLayersOfAnyWidthAreRight) {
  Random random(1);
  for (int i = 0; i < 30; ++i) {
    const int64_t columns = i % 2 == 0 ? 8 * random.Between(1, 60) : random.Between(2, 250);
    const Function layer = Layer(random.Between(1, 40), columns, random.Between(5, 30),
                                 i % 3 == 0 ? Weights::kChanging : Weights::kStable);
    ExpectRight(layer);
  }
}

TEST(ProductsTest, FewColumnsTakeTheirTermsInPairs) {
  const Target target = *NamedCpuTarget("skylake-avx512");
  for (const int64_t columns : {5, 8, 13, 16, 17, 24}) {
    for (const int64_t depth : {6, 300}) {
      const Function layer = Layer(23, columns, depth, Weights::kStable);
      ExpectRight(layer);
      EXPECT_TRUE(OnlySchedule(layer, target).cpu().sums_pairs) << columns;
    }
    for (const int64_t channels : {4, 18}) {
      ExpectRight(BuildFunction({{2, 5, 7, channels}, {3, 3, channels, columns}},
                                [](const Values& x) { return Values{SameConv(x[0], x[1], 2)}; }));
    }
  }
}

TEST(ProductsTest, WeightsGetTheWidthThatWastesLeast) {
  const Target target = *NamedCpuTarget("skylake-avx512");
  for (const auto& [columns, width] :
       {std::pair(40, 48), {72, 80}, {144, 48}, {160, 32}, {192, 64}}) {
    const Schedule schedule = OnlySchedule(Layer(50, columns, 24, Weights::kStable), target);
    EXPECT_EQ(schedule.tile_columns, width) << columns;
    EXPECT_TRUE(schedule.cpu().finishes_tiles);
  }
}

TEST(ProductsTest, LargeChangingWeightsArePackedByTheProductItself) {
  for (const auto& [rows, columns, depth] :
       {std::tuple(53, 2048, 1000), {261, 1101, 1021}, {257, 1088, 2039}}) {
    const Function layer = Layer(rows, columns, depth, Weights::kChanging);
    ExpectRight(layer);
    for (const char* processor : {"haswell", "sapphirerapids", "neoverse-v2"})
      EXPECT_TRUE(OnlySchedule(layer, *NamedCpuTarget(processor)).cpu().packs) << processor;
  }
}

}  // namespace
}  // namespace frit::ir
