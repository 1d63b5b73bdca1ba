#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/executable/backend.h"
#include "codegen/fusion/fusion.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

// Column sums of a map of the input, which a later pass over the rows reads again.
Function TwoPasses(int64_t rows, const std::function<Value(Value)>& map) {
  return BuildFunction({{rows, 37}, {37}}, [&](const Values& x) {
    const Value mapped = map(x[0] - x[1]);
    const Value scale = ReduceSum(mapped * mapped, {0}) + ReduceSum(mapped, {0});
    return Values{ReduceSum(mapped * scale * x[0], {1})};
  });
}

int CountStoredMatrices(Function function) {
  const int64_t size = function.parameters()[0]->type.size();
  const Program program = *Compile({std::move(function)}, *NamedCpuTarget("haswell"));
  int stored = 0;
  for (const Kernel& kernel : KernelsOfSteps(program)) {
    for (const KernelBuffer& buffer : kernel.buffers) {
      if (buffer.written && buffer.elements == size) ++stored;
    }
  }
  return stored;
}

Value Rectify(Value x) { return Max(x, 0.0); }

TEST(RecomputationTest, CheapMapOfALargeValueIsNotStored) {
  EXPECT_EQ(CountStoredMatrices(TwoPasses(2048, Rectify)), 0);
  const Function function = TwoPasses(2048, Rectify);
  CpuDevice device(2);
  ASSERT_OK_AND_ASSIGN(const auto backend, CreateCpuBackend(device));
  EXPECT_EQ(FindDisagreement(function, RandomArguments(function), CompiledOn(*backend)), "");
}

TEST(RecomputationTest, CostlyOrSmallValueIsStored) {
  EXPECT_EQ(CountStoredMatrices(TwoPasses(2048, Erfc)), 1);
  EXPECT_EQ(CountStoredMatrices(TwoPasses(64, Rectify)), 1);
}

TEST(RecomputationTest, LargeKernelDoesNotRepeatWorkOnAVector) {
  const auto count_kernels = [](int64_t rows) {
    return Fuse(BuildFunction({{rows, 37}, {37}, {37}},
                              [](const Values& x) {
                                return Values{x[0] * Broadcast(x[1] * x[2], x[0].shape(), {1})};
                              }))
        ->size();
  };
  EXPECT_EQ(count_kernels(45), 1);
  EXPECT_EQ(count_kernels(2048), 2);
}

}  // namespace
}  // namespace frit::ir
