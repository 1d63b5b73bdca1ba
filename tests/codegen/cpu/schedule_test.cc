// What the plans of ordinary layers must be like on machines that the tests do not run on.

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/slide_schedule.h"
#include "codegen/backends/cpu/tuning.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/motifs.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

Value ByFilter(const Values& x, int64_t groups) {
  const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  return ConvFilterGrad(x[0], x[1], {3, 3, x[0].dim(3) / groups, x[1].dim(3)}, {window, groups});
}

std::vector<KernelCase> Layers() {
  const auto product = [](const Values& x) { return MatMul(x[0], x[1]); };
  const auto by_weights = [](const Values& x) { return MatMul(Transpose(x[0], {1, 0}), x[1]); };
  const auto convolution = [](const Values& x) { return SameConv(x[0], x[1]); };
  return {
      {"Dense", {{128, 768}, {768, 3072}}, product},
      {"DeepDense", {{128, 3072}, {3072, 768}}, product},
      {"OneToken", {{1, 4096}, {4096, 4096}}, product},
      {"FewTokens", {{8, 8192}, {8192, 1024}}, product},
      {"FewClasses", {{8192, 1024}, {1024, 10}}, product},
      {"WeightGradient", {{65536, 64}, {65536, 64}}, by_weights},
      {"FirstLayer", {{1, 224, 224, 3}, {7, 7, 3, 64}}, convolution},
      {"EarlyLayer", {{1, 56, 56, 64}, {3, 3, 64, 64}}, convolution},
      {"LateLayer", {{1, 7, 7, 512}, {3, 3, 512, 512}}, convolution},
      {"Depthwise",
       {{8, 14, 14, 576}, {5, 5, 1, 576}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 576); }},
      {"LateDepthwise",
       {{1, 7, 7, 960}, {3, 3, 1, 960}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 960); }},
      {"FilterGradient",
       {{32, 32, 32, 32}, {32, 32, 32, 32}},
       [](const Values& x) { return ByFilter(x, 1); }},
      {"FirstFilterGradient",
       {{32, 64, 64, 3}, {32, 64, 64, 32}},
       [](const Values& x) { return ByFilter(x, 1); }},
      {"DepthwiseFilterGradient",
       {{32, 28, 28, 96}, {32, 28, 28, 96}},
       [](const Values& x) { return ByFilter(x, 96); }},
      {"Attention", {{512, 768}}, [](const Values& x) { return Attention(x[0], x[0], x[0], 12); }},
      {"WholeSum", {{1 << 24}}, [](const Values& x) { return ReduceSum(Abs(x[0]), {0}); }},
      {"FewLongRows", {{8, 1 << 21}}, [](const Values& x) { return ReduceSum(Abs(x[0]), {1}); }},
      {"ChannelSums", {{1 << 18, 64}}, [](const Values& x) { return ReduceSum(x[0], {0}); }},
      {"WideColumnSums", {{4096, 4096}}, [](const Values& x) { return ReduceSum(x[0], {0}); }},
      {"Transpose", {{4096, 4096}}, [](const Values& x) { return Transpose(x[0], {1, 0}); }},
  };
}

class ScheduleTest : public testing::TestWithParam<KernelCase> {
 protected:
  static void ForEachTarget(const std::function<void(const Target&, const Program&)>& check) {
    for (const char* processor : {"haswell", "sapphirerapids", "neoverse-v2"}) {
      SCOPED_TRACE(processor);
      const Target target = *NamedCpuTarget(processor);
      check(target, *Compile({GetParam().Build()}, target));
    }
  }
};

TEST_P(ScheduleTest, TilesFitTheRegistersAndKeepTheMultipliersBusy) {
  ForEachTarget([](const Target& target, const Program& program) {
    for (const Kernel& kernel : KernelsOfSteps(program)) {
      const Schedule& schedule = kernel.schedule;
      const int lanes = cpu::NativeLanes(target, sizeof(float));
      if (schedule.style == Schedule::Style::kProduct) {
        const int vectors = schedule.tile_columns / lanes;
        EXPECT_LE(((schedule.tile_rows + 1) * vectors) + 1, target.vector_registers);
        // Two pipes of latency four, and no more than one load for each multiplication.
        if (schedule.tile_rows > 1) EXPECT_GE(schedule.tile_rows * vectors, 8);
      } else if (schedule.style == Schedule::Style::kWindow) {
        EXPECT_LE((schedule.tile_rows + schedule.tile_depth + 1) * schedule.lanes / lanes,
                  target.vector_registers);
      } else if (schedule.style == Schedule::Style::kSlide) {
        // Weights may overflow to the stack, but no sum may.
        const int sums = cpu::PixelsInFlight(schedule) +
                         (schedule.transposed ? schedule.tile_rows * schedule.tile_depth : 0);
        EXPECT_LE((sums + 1) * schedule.lanes / lanes, target.vector_registers);
      }
    }
  });
}

TEST_P(ScheduleTest, NoLongWaveStarvesSixtyFourThreads) {
  static constexpr int64_t kThreads = 64;
  static constexpr int64_t kBriefCycles = 40000;
  ForEachTarget([](const Target&, const Program& program) {
    for (const Wave& wave : MainPlan(program).waves) {
      int64_t cycles = 0;
      for (const PlanStep& step : wave) cycles += step.work.cycles;
      for (const PlanStep& step : wave) {
        const int64_t shares = step.work.items;
        EXPECT_LE(step.work.cycles / shares, std::max(kBriefCycles, cycles / kThreads))
            << program.Describe(step) << " has " << shares << " shares";
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(All, ScheduleTest, testing::ValuesIn(Layers()),
                         [](const auto& info) { return info.param.name; });

TEST(LoopOrderTest, AFewVectorsShareOnePassOverAMatrix) {
  const KernelCase vectors{"", {{3, 512}, {4000, 512}}, [](const Values& x) {
                             return Dot(x[0], x[1], {0, 2}, {1, 2}, 2);
                           }};
  const Program program = *Compile({vectors.Build()}, *NamedCpuTarget("haswell"));
  ASSERT_EQ(program.kernels.size(), 1);
  const Kernel& kernel = program.kernels[0];
  const int innermost = kernel[kernel.outer_loops.back()].number.parameter;
  EXPECT_EQ(MainPlan(program).waves[0][0].parameters[innermost], 3);
}

TEST(WidenCopiesTest, PairsTurnAsOneElement) {
  const KernelCase pairs{
      "", {{64, 48, 2}}, [](const Values& x) { return Transpose(x[0], {1, 0, 2}); }};
  const Program program = *Compile({pairs.Build()}, *NamedCpuTarget("haswell"));
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_EQ(program.kernels[0].buffers[0].dtype, DType::kUInt64);
  EXPECT_TRUE(program.kernels[0].schedule.cpu().turns_tiles);
}

}  // namespace
}  // namespace frit::ir
