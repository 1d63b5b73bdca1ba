// An attention with its backward pass: that no score is stored, and that the gradients are right.

#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/ptxas.h"
#include "codegen/backends/gpu/recompute_scores.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/widen.h"
#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/support/codegen/compiled_runner.h"

namespace frit::ir {
namespace {

using enum DType;

struct TrainingCase {
  const char* name;
  DType dtype;
  int64_t queries;
  int64_t keys;
  int64_t width;
  TrainedAttention options;
  double tolerance;

  // Queries, keys, values, the result's gradient, and what dropout compares.
  Function Build() const {
    const Type of_queries{dtype, {1, queries, 2, width}};
    const Type of_keys{dtype, {1, keys, 2, width}};
    return FunctionOf({of_queries, of_keys, of_keys, of_queries, {kFloat32, {1, 2, queries, keys}}},
                      [&](const Values& x) { return options.Gradients(x); });
  }
};

Target WithTf32(Target target) {
  target.allows_tf32 = true;
  return target;
}

int AttentionLaunches(const Program& program) {
  int count = 0;
  for (const Wave& wave : MainPlan(program).waves) {
    for (const PlanStep& step : wave)
      count += program.kernels[step.kernel].schedule.style == Schedule::Style::kAttention ? 1 : 0;
  }
  return count;
}

class TrainedAttentionTest : public GpuTest, public testing::WithParamInterface<TrainingCase> {};

TEST_P(TrainedAttentionTest, IsFiveKernelsThatAgreeWithTheEvaluator) {
  const Function function = GetParam().Build();
  const Program program = ProgramFor(function.Clone(), WithTf32(backend_->target()));
  EXPECT_EQ(AttentionLaunches(program), 5);
  ASSERT_OK_AND_ASSIGN(const auto executable, LoadProgram(program, *backend_));
  const std::vector<Tensor> arguments = RandomArguments(function);
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, Run(*executable, arguments, 4));
  EXPECT_TRUE(TensorsAgree(results, *Evaluate(function, arguments), GetParam().tolerance));
}

const TrainingCase kCases[] = {
    {"Half", kFloat16, 70, 45, 16, {}, 4e-3},
    {"Causal", kFloat16, 97, 97, 24, {.is_causal = true}, 4e-3},
    {"Dropout", kBFloat16, 41, 67, 18, {.is_causal = true, .has_dropout = true}, 3e-2},
    {"Tf32", kFloat32, 50, 43, 20, {.has_dropout = true}, 4e-3}};

INSTANTIATE_TEST_SUITE_P(All, TrainedAttentionTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(RecomputeScoresTest, MemoryGrowsWithTheLengthAndNotItsSquare) {
  const TrainingCase step{"", kBFloat16, 8192, 8192, 64, {.is_causal = true}};
  EXPECT_LE(ProgramFor(step.Build()).script.arena_bytes, 64 * step.queries);
}

TEST(RecomputeScoresTest, StoresScoresThatAreSmallOrSlowToCompute) {
  EXPECT_EQ(AttentionLaunches(ProgramFor(TrainingCase{"", kFloat32, 512, 512, 64}.Build())), 0);
  EXPECT_EQ(AttentionLaunches(ProgramFor(TrainingCase{"", kFloat16, 96, 96, 64}.Build())), 0);
}

TEST(RecomputeScoresTest, CopiesNothingIfAReaderWouldNotFuse) {
  for (const int64_t width : {63, 64}) {
    Function function = TrainingCase{"", kFloat16, 512, 512, width}.Build();
    WidenHalfReductions(function);
    Simplify(function);
    EXPECT_EQ(gpu::RecomputeScores(function, *NamedGpuTarget("sm_90")), width % 2 == 0);
  }
}

TEST(RecomputeScoresTest, TheWidestHeadsFitTheSmallestCard) {
  const absl::StatusOr<Ptxas> ptxas = Ptxas::Find();
  if (!ptxas.ok()) GTEST_SKIP() << ptxas.status().message();
  const Target target = WithTf32(*NamedGpuTarget("sm_86"));
  for (const DType dtype : {kFloat16, kFloat32}) {
    const Program program =
        ProgramFor(TrainingCase{"", dtype, 4096, 4096, 128, {true, true}}.Build(), target);
    EXPECT_EQ(AttentionLaunches(program), 5);
    for (const Kernel& kernel : program.kernels) {
      ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target, {}));
      ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas->Assemble(ptx, target));
      EXPECT_EQ(cubin.spill_bytes + cubin.stack_bytes, 0) << KernelText(kernel);
      EXPECT_LE(*gpu::SharedBytesOf(ptx), target.l1_bytes);
    }
  }
}

TEST_F(OnTheDoubleTest, ABackwardPassSkipsTheTilesThatAMaskHides) {
  const auto work = [&](bool is_causal) {
    const Function function = TrainingCase{"", kFloat16, 256, 256, 16, {is_causal}}.Build();
    return WorkOf(function, RandomArguments(function), 4e-3);
  };
  EXPECT_LT(work(true), work(false));
}

}  // namespace
}  // namespace frit::ir
