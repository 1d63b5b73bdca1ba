#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/ptxas.h"
#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/kernel_cases.h"

namespace frit::ir {
namespace {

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
  EXPECT_EQ(LaunchCount(program), 1);
}

TEST_F(GpuTest, RowsOfOddLengthKeepSeveralLoadsInFlight) {
  const std::vector<Function (*)()> cases = {
      [] {
        return BuildFunction({{300, 5003}}, [](const Values& x) { return Values{Softmax(x[0])}; });
      },
      [] {
        return BuildFunction({{5, 7, 131, 4099}}, [](const Values& x) {
          return Values{ReduceMax(SliceAxis(x[0], 2, 1, 13), {1, 2})};
        });
      },
      [] {
        return BuildFunction({{211, 5003}, {5003}},
                             [](const Values& x) { return Values{x[0] - x[1]}; });
      }};
  for (const auto build : cases) {
    const Program program = ProgramFor(build());
    EXPECT_THAT(PlanText(program, MainPlan(program)), testing::HasSubstr("in_flight="));
    EXPECT_TRUE(Agrees(build(), RandomArguments(build()), 2e-5));
  }
}

TEST_F(OnTheDoubleTest, CompiledCodeLoadsWithoutTheDriversCompiler) {
  const Program program =
      ProgramFor(BuildFunction({{9}}, [](const Values& x) { return Values{Exp(x[0])}; }));
  ASSERT_OK_AND_ASSIGN(const std::string code, backend_->Compile(program.kernels[0], {}));
  const int64_t compilations = DoubleTally("compilations");
  ASSERT_OK(backend_->Load(code));
  EXPECT_EQ(DoubleTally("compilations"), compilations);
  ASSERT_OK(backend_->Load(gpu::SplitCode(code).first));
  EXPECT_EQ(DoubleTally("compilations"), compilations + 1);
}

TEST_F(OnTheDoubleTest, AddressesThatNeverRepeatUpdateAFewGraphs) {
  const Function function = BuildFunction({{9, 16}, {16, 16}}, [](const Values& x) {
    return Values{MatMul(MatMul(MatMul(x[0], x[1]), x[1]), x[1])};
  });
  ASSERT_OK_AND_ASSIGN(const auto executable, BuildExecutable({function.Clone()}, *backend_));
  const int64_t built = DoubleTally("graphs_built");
  Random random(1);
  std::vector<Tensor> held;
  for (int run = 0; run < 12; ++run) {
    const std::vector arguments = {SmallIntegers({DType::kFloat32, {9, 16}}, random),
                                   SmallIntegers({DType::kFloat32, {16, 16}}, random)};
    held.push_back(*TransferTo(*device_, arguments[0]));
    ASSERT_OK_AND_ASSIGN(const auto results, Run(*executable, {held.back(), arguments[1]}));
    EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments)));
  }
  EXPECT_EQ(device_->counters().graph_replays, 11);
  EXPECT_EQ(DoubleTally("graphs_built") - built, 4);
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
