#include <gtest/gtest.h>

#include "codegen/cpu/cpu_compiler.h"
#include "codegen/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/plan/pipeline.h"
#include "codegen/plan/planner.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

class KernelsTest : public testing::TestWithParam<KernelCase> {};

TEST_P(KernelsTest, AgreesWithTheEvaluatorAndStaysInsideItsArguments) {
  CpuDevice device(2);
  const auto backend = *CreateCpuBackend(device);
  const Function function = GetParam().Build();
  const std::vector<Tensor> arguments = RandomArguments(function);
  ASSERT_OK_AND_ASSIGN(const auto results, CompiledOn (*backend)(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), 2e-5));
}

TEST_P(KernelsTest, CompilesForOtherProcessors) {
  for (const char* processor : {"x86-64", "skylake-avx512", "neoverse-n1"}) {
    const Target target = *NamedCpuTarget(processor);
    Function function = GetParam().Build();
    Optimize(function, target);
    ASSERT_OK_AND_ASSIGN(const Plan plan, MakePlan(function, target));
    for (const Kernel& kernel : plan.kernels) EXPECT_OK(cpu::CompileKernel(kernel, target, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(All, KernelsTest, testing::ValuesIn(KernelCases()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
