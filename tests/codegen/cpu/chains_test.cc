#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

Value Bottleneck(const Values& x, int64_t stride) {
  const Value wide = Max(SameConv(x[0], x[1]) * 0.2, 0);
  return SameConv(Tanh(SameConv(wide, x[2], stride, wide.dim(-1)) * 0.2), x[3]) * 0.1;
}

Value Blur(Value x) {
  return ReduceWindow(Opcode::kAdd, x, {.sizes = {3, 3}, .low = {1, 1}, .high = {1, 1}}) * 0.1;
}

const std::vector<KernelCase>& ChainCases() {
  static const std::vector<KernelCase> kCases = {
      {"Bottleneck",
       {{2, 61, 45, 8}, {1, 1, 8, 96}, {3, 3, 1, 96}, {1, 1, 96, 20}},
       [](const Values& x) { return Bottleneck(x, 1); }},
      {"StridedBottleneck",
       {{1, 131, 13, 8}, {1, 1, 8, 400}, {5, 5, 1, 400}, {1, 1, 400, 8}},
       [](const Values& x) { return Bottleneck(x, 2); }},
      {"Attention", {{421, 48}}, [](const Values& x) { return Attention(x[0], x[0], x[0], 3); }},
      {"Winograd",
       {{9, 30, 27, 32}, {3, 3, 32, 48}},
       [](const Values& x) { return Max(SameConv(x[0], x[1]) * 0.05, 0); }},
      {"WinogradOnOneImage",
       {{1, 131, 118, 16}, {3, 3, 16, 32}},
       [](const Values& x) { return SameConv(x[0], x[1]) * 0.05; }},
      {"Stencils", {{1003, 517}}, [](const Values& x) { return Blur(Blur(Blur(x[0]))); }},
  };
  return kCases;
}

int CountHandoffs(Function function, std::vector<Module::Update> updates = {}) {
  const Target target = *NamedCpuTarget("znver3");
  const Plan plan = MainPlan(*Compile({std::move(function), std::move(updates)}, target));
  int count = 0;
  for (const Wave& wave : plan.waves) {
    for (const PlanStep& step : wave) count += step.handoff.from >= 0 ? 1 : 0;
  }
  return count;
}

Tensor RunOn(int threads, Function function, const std::vector<Tensor>& arguments) {
  CpuDevice device(threads);
  const auto backend = *CreateCpuBackend(device);
  std::vector<const Tensor*> pointers(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = &arguments[i];
  Tensor result;
  EXPECT_OK((*BuildExecutable({std::move(function)}, *backend))->Run(pointers, {&result, 1}));
  return result;
}

class ChainsTest : public testing::TestWithParam<KernelCase> {};

TEST_P(ChainsTest, ThreeKernelsRunStripeByStripe) {
  EXPECT_EQ(CountHandoffs(GetParam().Build()), 2);
}

// So many threads have no room for stripes, and run the steps one after another.
TEST_P(ChainsTest, StripesChangeNoBit) {
  const std::vector<Tensor> arguments = RandomArguments(GetParam().Build());
  const Tensor unchained = RunOn(48, GetParam().Build(), arguments);
  EXPECT_TRUE(TensorsAgree(unchained, (*Evaluate(GetParam().Build(), arguments))[0], 2e-5));
  for (const int threads : {1, 3}) {
    EXPECT_TRUE(RunOn(threads, GetParam().Build(), arguments).IsIdenticalTo(unchained));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ChainsTest, testing::ValuesIn(ChainCases()),
                         [](const auto& info) { return info.param.name; });

TEST(ChainLimitsTest, AFilterGradientOfTheSameImageTakesNoStepOutOfTheChain) {
  const Shape image = {9, 30, 27, 32};
  const auto layer = [](const Values& x) {
    const Value result = SameConv(x[0], x[1]);
    return Values{result, ConvFilterGrad(x[0], x[2], x[1].shape(), result->attrs<ConvAttrs>())};
  };
  EXPECT_GE(CountHandoffs(BuildFunction({image, {3, 3, 32, 32}, image}, layer)), 2);
}

TEST(ChainLimitsTest, WhatOthersReadOrOverwriteIsNotHandedOver) {
  const Shape image = {1003, 517};
  const auto twice = [](const Values& x) { return Values{Blur(Blur(x[0]))}; };
  EXPECT_EQ(CountHandoffs(BuildFunction({image}, twice)), 1);
  EXPECT_EQ(CountHandoffs(BuildFunction({image}, twice), {{0, 0}}), 0);
  EXPECT_EQ(CountHandoffs(BuildFunction({{40, 40}}, twice)), 0);
  const auto both = [](const Values& x) {
    const Value once = Blur(x[0]);
    return Values{Blur(once), once};
  };
  EXPECT_EQ(CountHandoffs(BuildFunction({image}, both)), 0);
}

}  // namespace
}  // namespace frit::ir
