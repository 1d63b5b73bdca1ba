#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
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
    ASSERT_OK_AND_ASSIGN(const Program program, Compile({GetParam().Build()}, target));
    for (const Kernel& kernel : program.kernels) EXPECT_OK(cpu::CompileKernel(kernel, target, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(All, KernelsTest, testing::ValuesIn(KernelCases()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
