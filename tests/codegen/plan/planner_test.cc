#include <gtest/gtest.h>

#include <array>
#include <set>

#include "codegen/backends/cpu/cpu_target.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

// Result 0 is the new value of parameter 0, where their types agree.
Program ProgramOf(Function function) {
  return *Compile({std::move(function), {{0, 0}}}, *NamedCpuTarget("haswell"));
}

Plan PlanOf(Function function) { return MainPlan(ProgramOf(std::move(function))); }

bool UpdatesInPlace(const std::function<Values(const Values&)>& body) {
  const Plan plan = PlanOf(BuildFunction({{37, 37}, {37, 37}}, body));
  return plan.outputs[0].may_overwrite == 0;
}

std::set<std::string> KernelTexts(Function function) {
  std::set<std::string> texts;
  for (const Kernel& kernel : KernelsOfSteps(ProgramOf(std::move(function))))
    texts.insert(KernelText(kernel));
  return texts;
}

int64_t ArenaOfSearches(int64_t turns, int64_t keys) {
  return PlanOf(BuildFunction({{turns * 256, 8}, {8, keys}},
                              [&](const Values& x) {
                                Values found;
                                for (int64_t turn = 0; turn < turns; ++turn) {
                                  const Value scores = Dot(SliceAxis(x[0], 0, turn * 256, 256),
                                                           x[1], {0, 2}, {2, 1}, 2);
                                  found.push_back(ReduceSum(
                                      Exp(scores - ReduceMax(scores, {0}, kKeepDims)), {1}));
                                }
                                return found;
                              }))
      .arena_bytes;
}

TEST(PlannerTest, LargeTurnsTakeTheirMemoryOneAfterAnother) {
  EXPECT_LT(ArenaOfSearches(16, 20000), 2 * ArenaOfSearches(1, 20000));
  EXPECT_GT(ArenaOfSearches(16, 200), 8 * ArenaOfSearches(1, 200));
}

TEST(PlannerTest, ElementwiseUpdateIsInPlace) {
  EXPECT_TRUE(UpdatesInPlace([](const Values& x) { return Values{x[0] - x[1] * 0.1}; }));
  EXPECT_TRUE(UpdatesInPlace([](const Values& x) { return Values{Softmax(x[0])}; }));
}

TEST(PlannerTest, OtherReadersOfTheOldValueGoFirst) {
  const Plan plan = PlanOf(BuildFunction(
      {{37, 37}}, [](const Values& x) { return Values{x[0] + 1, ReduceSum(x[0], {0})}; }));
  EXPECT_EQ(plan.outputs[0].may_overwrite, 0);
  ASSERT_EQ(plan.waves.size(), 2);
  EXPECT_EQ(plan.waves[1][0].buffers.back().slot, plan.first_output_slot());
}

TEST(PlannerTest, UpdateThatReadsOtherElementsIsNotInPlace) {
  EXPECT_FALSE(UpdatesInPlace([](const Values& x) { return Values{Transpose(x[0], {1, 0}) + 1}; }));
  EXPECT_FALSE(UpdatesInPlace([](const Values& x) { return Values{MatMul(x[0], x[1])}; }));
}

TEST(PlannerTest, OldValueThatIsReturnedIsNotOverwritten) {
  EXPECT_FALSE(UpdatesInPlace([](const Values& x) { return Values{x[0] + 1, x[0]}; }));
}

TEST(PlannerTest, UpdateThatACheckDependsOnIsNotInPlace) {
  EXPECT_FALSE(UpdatesInPlace([](const Values& x) {
    const Value updated = x[0] + x[1];
    Check(Eq(updated, updated), absl::StatusCode::kInvalidArgument, "NaN");
    return Values{updated};
  }));
}

TEST(PlannerTest, AChainOfUpdatesCopiesItsArrayOnlyOnce) {
  const Plan plan = PlanOf(BuildFunction({{1000, 64}, {1}}, [](const Values& x) {
    const Value row = Convert(x[1], DType::kInt32);
    Value table = x[0];
    for (int turn = 0; turn < 20; ++turn) {
      table = Scatter(table, row + turn, Exp(Gather(table, row, 0)), Opcode::kCopy);
    }
    return Values{table};
  }));
  int64_t copies = 0;
  for (const Wave& wave : plan.waves) copies += std::ranges::count(wave, true, &PlanStep::is_copy);
  EXPECT_EQ(copies, 1);
  EXPECT_EQ(plan.outputs[0].may_overwrite, 0);
  EXPECT_LT(plan.arena_bytes, 10'000);
}

TEST(PlannerTest, EqualLayersShareAKernelAndReuseMemory) {
  const Plan plan = PlanOf(BuildFunction(
      {{64, 48}, {48, 48}},
      [](const Values& x) {
        Value hidden = x[0];
        for (int layer = 0; layer < 6; ++layer) hidden = Tanh(MatMul(hidden, x[1]));
        return Values{hidden};
      },
      /*first_stable=*/1));
  EXPECT_EQ(plan.waves.size(), 6);
  for (const Wave& wave : plan.waves) EXPECT_EQ(wave[0].kernel, plan.waves[0][0].kernel);
  EXPECT_EQ(plan.arena_bytes, 2 * 64 * 48 * 4);
}

TEST(PlannerTest, NewLengthsNeedNoNewKernels) {
  const auto encoder = [](int64_t length) {
    return KernelTexts(BuildFunction(
        {{length, 96}, {96, 96}},
        [](const Values& x) {
          const Value projected = MatMul(x[0], x[1]);
          return Values{Normalize(x[0] + Attention(projected, x[0], x[0], 3))};
        },
        /*first_stable=*/1));
  };
  for (const int64_t length : {43, 77, 201}) EXPECT_EQ(encoder(length), encoder(37)) << length;
}

}  // namespace
}  // namespace frit::ir
