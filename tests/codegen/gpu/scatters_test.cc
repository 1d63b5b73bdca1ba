#include "tests/codegen/gpu/gpu_fixture.h"

namespace frit::ir {
namespace {

using enum DType;

struct ScatterCase {
  const char* name;
  Opcode combine;
  DType dtype;
  int64_t rows;
  int64_t updates;
  int64_t width;
  const char* mark;  // What the text of its plan holds.

  Function Build() const {
    return FunctionOf({{dtype, {rows, width}}, {kInt64, {updates}}, {dtype, {updates, width}}},
                      [&](const Values& x) { return Values{Scatter(x[0], x[1], x[2], combine)}; });
  }

  // A third of the updates go to one row, and a few are out of range.
  std::vector<Tensor> Arguments() const {
    std::vector<Tensor> arguments = SmallIntegersFor(Build());
    Random random(2);
    for (int64_t& index : arguments[1].mutable_elements<int64_t>()) {
      index = random.OneIn(3) ? rows - 1 : random.Between(-1, rows);
      if (random.OneIn(99)) index += int64_t{1} << 32;
    }
    return arguments;
  }
};

constexpr const char* kReduced = "reduce";
constexpr const char* kGrouped = "scatter=2";
constexpr const char* kAtomic = "scatter=3";

const ScatterCase kCases[] = {{"TenBins", Opcode::kAdd, kFloat32, 10, 9001, 1, kReduced},
                              {"OneRow", Opcode::kMax, kFloat16, 1, 600, 5, kReduced},
                              {"FewRowsOfIntegers", Opcode::kSub, kInt32, 3, 700, 8, kReduced},
                              {"Tables", Opcode::kAdd, kFloat32, 100, 9001, 3, kGrouped},
                              {"TablesOfMinima", Opcode::kMin, kFloat16, 300, 5000, 1, kGrouped},
                              {"Embedding", Opcode::kSub, kFloat32, 3000, 4500, 8, kGrouped},
                              {"Bytes", Opcode::kAdd, kInt8, 50, 900, 16, kGrouped},
                              {"LastUpdateWins", Opcode::kCopy, kFloat64, 77, 1000, 2, kGrouped},
                              {"InOrder", Opcode::kMul, kInt32, 400, 600, 3, kGrouped},
                              {"Counts", Opcode::kAdd, kInt32, 256, 3000, 1, kAtomic},
                              {"FewDifferences", Opcode::kSub, kInt64, 7, 40, 3, kAtomic},
                              {"SignedMaxima", Opcode::kMax, kInt32, 900, 800, 2, kAtomic}};

class GpuScattersTest : public GpuTest, public testing::WithParamInterface<ScatterCase> {};

TEST_P(GpuScattersTest, GetsItsMethodAndAgreesExactly) {
  const Program program = ProgramFor(GetParam().Build());
  EXPECT_THAT(PlanText(program, MainPlan(program)),
              testing::AllOf(testing::HasSubstr(GetParam().mark),
                             testing::Not(testing::HasSubstr("scatter=1"))));
  EXPECT_TRUE(Agrees(GetParam().Build(), GetParam().Arguments()));
}

INSTANTIATE_TEST_SUITE_P(All, GpuScattersTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

// The double runs blocks and warps in another order each time.
TEST_F(GpuTest, SumsOfFloatsRepeatBitForBit) {
  const ScatterCase sum{"", Opcode::kAdd, kFloat32, 100, 2000, 4};
  std::vector<Tensor> arguments = sum.Arguments();
  arguments[2] = RandomArguments(sum.Build())[2];
  ASSERT_OK_AND_ASSIGN(const auto executable, BuildExecutable({sum.Build()}, *backend_));
  ASSERT_OK_AND_ASSIGN(const auto first, Run(*executable, arguments));
  for (int run = 0; run < 2; ++run) EXPECT_TRUE(TensorsAgree(*Run(*executable, arguments), first));
}

TEST_F(GpuTest, ManyUpdatesOfAVariableLeaveItsOtherRowsUntouched) {
  const ScatterCase embedding{"", Opcode::kSub, kFloat32, 9000, 700, 4};
  ASSERT_OK_AND_ASSIGN(const Program program,
                       Compile({embedding.Build(), {{0, 0}}}, backend_->target()));
  EXPECT_EQ(MainPlan(program).outputs[0].may_overwrite, 0);
  EXPECT_LT(program.script.arena_bytes, embedding.rows * embedding.width * 4);
}

TEST_F(OnTheDoubleTest, ASegmentSumsWorkIsLinearInItsIndices) {
  for (const int64_t segments : {10, 1000}) {
    const ScatterCase few{"", Opcode::kAdd, kFloat32, segments, 8192, 2};
    ScatterCase many = few;
    many.updates *= 4;
    EXPECT_LE(WorkOf(many.Build(), many.Arguments()), 4.1 * WorkOf(few.Build(), few.Arguments()));
  }
}

// Too many for the double, so this counts what the plan's kernels evaluate.
TEST(GpuScattersPlanTest, WorkStaysLinearWithManySegments) {
  const auto work = [](int64_t updates) {
    const Program program =
        ProgramFor(ScatterCase{"", Opcode::kAdd, kFloat32, 50000, updates, 2}.Build());
    double nodes = 0;
    for (const Wave& wave : MainPlan(program).waves) {
      for (const PlanStep& step : wave)
        nodes += static_cast<double>(step.work.items) * program.kernels[step.kernel].size();
    }
    return nodes;
  };
  EXPECT_LE(work(1 << 26), 1.05 * 64 * work(1 << 20));
}

TEST_F(OnTheDoubleTest, ASegmentSumsWorkHardlyGrowsWithItsSegments) {
  const ScatterCase few{"", Opcode::kAdd, kFloat32, 100, 4096, 2};
  ScatterCase many = few;
  many.rows *= 100;
  EXPECT_LE(WorkOf(many.Build(), many.Arguments()), 1.5 * WorkOf(few.Build(), few.Arguments()));
}

}  // namespace
}  // namespace frit::ir
