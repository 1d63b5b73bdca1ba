#include <gtest/gtest.h>

#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/backends/gpu/ptxas.h"
#include "codegen/evaluator/evaluator.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/test_gpu.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

Program ProgramFor(Function function, const Target& target) {
  return *Compile({std::move(function)}, target);
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(device_, OpenTestGpu());
    ASSERT_OK_AND_ASSIGN(backend_, CreateGpuBackend(*device_));
  }

  std::unique_ptr<GpuDevice> device_;
  std::unique_ptr<Backend> backend_;
};

class GpuKernelsTest : public GpuTest, public testing::WithParamInterface<KernelCase> {};

TEST_P(GpuKernelsTest, AgreesWithTheEvaluator) {
  const Function function = GetParam().Build();
  const std::vector<Tensor> arguments = RandomArguments(function);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results,
                       CompiledOn (*backend_)(function, arguments));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), 2e-5));
}

TEST_P(GpuKernelsTest, AssemblesWithoutSpills) {
  const absl::StatusOr<Ptxas> ptxas = Ptxas::Find();
  if (!ptxas.ok()) GTEST_SKIP() << ptxas.status().message();
  for (const char* architecture : {"sm_80", "sm_90"}) {
    const Target target = *NamedGpuTarget(architecture);
    for (const Kernel& kernel : ProgramFor(GetParam().Build(), target).kernels) {
      ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target, {}));
      ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas->Assemble(ptx, target));
      EXPECT_EQ(cubin.spill_bytes + cubin.stack_bytes, 0) << KernelText(kernel);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, GpuKernelsTest, testing::ValuesIn(KernelCases()),
                         [](const auto& info) { return info.param.name; });

TEST_F(GpuTest, AgreesOnRandomFunctions) {
  ExpectAgreementOnRandomFunctions(40, CompiledOn(*backend_));
}

TEST_F(GpuTest, SmallIndependentKernelsShareALaunch) {
  const Program program = ProgramFor(
      BuildFunction({{8, 4}, {400}, {5, 8, 3}},
                    [](const Values& x) { return Values{x[0] * 0.9, x[1] * 0.9, Exp(x[2])}; }),
      backend_->target());
  EXPECT_EQ(gpu::GroupIntoLaunches(program.kernels, MainPlan(program)).size(), 1);
}

TEST_F(GpuTest, FailedCheckLeavesAVariableWhole) {
  Function step = BuildFunction({{500}, {500}}, [](const Values& x) {
    Check(Lt(x[1], 100), absl::StatusCode::kOutOfRange, "the step is too large");
    return Values{x[0] + Exp(ReduceMax(x[1], {0}))};
  });
  ASSERT_OK_AND_ASSIGN(const auto executable,
                       BuildExecutable({std::move(step), {{0, 0}}}, *backend_));
  const auto filled = [&](float value) {
    return *TransferTo(*device_, Tensor::Of<float>({500}, std::vector(500, value)));
  };
  const Tensor variable = filled(0);
  const auto run = [&](const Tensor& gradient) {
    Tensor result;
    return executable->Run(std::array{&variable, &gradient}, {&result, 1});
  };
  const Tensor harmless = filled(0);
  for (int i = 0; i < 9; ++i) ASSERT_OK(run(harmless));
  EXPECT_THAT(run(filled(100)), FailsWith(absl::StatusCode::kOutOfRange, "too large"));
  EXPECT_EQ(TransferToHost(variable)->DoubleAt(499), 9);
}

}  // namespace
}  // namespace frit::ir
