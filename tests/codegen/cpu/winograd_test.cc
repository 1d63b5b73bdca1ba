#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/winograd.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/verifier.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

constexpr int64_t kInputs = 48;
constexpr int64_t kOutputs = 64;

// A convolution with an epilogue, and both its gradients.
Function Layer(const Shape& image, int64_t padding) {
  const ConvAttrs attrs{{.low = {padding, padding}, .high = {padding, padding}}};
  const int64_t shrink = 2 - (2 * padding);
  return BuildFunction({{image[0], image[1], image[2], kInputs},
                        {image[0], image[1] - shrink, image[2] - shrink, kOutputs},
                        {3, 3, kInputs, kOutputs}},
                       [&](const Values& x) {
                         return Values{Conv(x[0], x[2], attrs) * 0.05,
                                       ConvInputGrad(x[1], x[2], x[0].shape(), attrs) * 0.05,
                                       ConvFilterGrad(x[0], x[1], x[2].shape(), attrs) * 0.05};
                       });
}

// The cost model's choices are fixed to one processor's, whatever runs the result.
Target Modelled() { return *NamedCpuTarget("znver3"); }

int64_t CountRewritten(Function function, const Target& target = Modelled()) {
  UseWinograd(function, target);
  EXPECT_OK(Verify(function));
  return std::ranges::count(function.instructions(), Opcode::kWinogradConv, &Instruction::opcode);
}

class WinogradTest : public testing::Test {
 protected:
  std::vector<Tensor> Run(Function function, const std::vector<Tensor>& arguments) {
    UseWinograd(function, Modelled());
    std::vector<Tensor> results(function.results().size());
    std::vector<const Tensor*> pointers(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = &arguments[i];
    EXPECT_OK((*BuildExecutable({std::move(function)}, *backend_))->Run(pointers, results));
    return results;
  }

  CpuDevice device_{2};
  std::unique_ptr<Backend> backend_ = *CreateCpuBackend(device_);
};

TEST_F(WinogradTest, AgreesWithTheDirectSumOnRaggedImages) {
  // The filter's gradient gains nothing from the smallest tiles.
  for (const auto& [image, padding, rewritten] :
       std::vector<std::tuple<Shape, int64_t, int64_t>>{{{2, 23, 18}, 1, 3},
                                                        {{6, 13, 16}, 0, 3},
                                                        {{5, 9, 14}, 2, 3},
                                                        {{64, 4, 4}, 1, 3},
                                                        {{200, 2, 2}, 1, 2}}) {
    SCOPED_TRACE(DimsToString(image));
    ASSERT_EQ(CountRewritten(Layer(image, padding)), rewritten);
    const std::vector<Tensor> arguments = RandomArguments(Layer(image, padding));
    EXPECT_TRUE(TensorsAgree(Run(Layer(image, padding), arguments),
                             *Evaluate(Layer(image, padding), arguments), 3e-5));
  }
}

TEST_F(WinogradTest, SumsOfWholeNumbersAreExact) {
  const Shape image = {2, 21, 18};
  ASSERT_EQ(CountRewritten(Layer(image, 1)), 3);
  std::vector<Tensor> arguments = RandomArguments(Layer(image, 1));
  for (Tensor& argument : arguments) {
    for (float& x : argument.mutable_elements<float>()) x = std::round(x);
  }
  EXPECT_TRUE(TensorsAgree(Run(Layer(image, 1), arguments), *Evaluate(Layer(image, 1), arguments)));
}

TEST_F(WinogradTest, WholeNumbersInSixteenBitsAreExactToo) {
  const auto layer = [] {
    return BuildFunction({{2, 21, 18, kInputs}, {3, 3, kInputs, kOutputs}}, [](const Values& x) {
      const auto widened = [](Value y) {
        return Convert(Convert(Round(y), DType::kFloat16), DType::kFloat32);
      };
      return Values{SameConv(widened(x[0]), widened(x[1]))};
    });
  };
  ASSERT_EQ(CountRewritten(layer()), 1);
  const std::vector<Tensor> arguments = RandomArguments(layer());
  EXPECT_TRUE(TensorsAgree(Run(layer(), arguments), *Evaluate(layer(), arguments)));
}

TEST_F(WinogradTest, AnExtremePixelReachesOnlyItsOwnWindows) {
  const Shape image = {1, 20, 20};
  for (const float extreme :
       {std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN(), 1e9F}) {
    std::vector<Tensor> arguments = RandomArguments(Layer(image, 1));
    arguments[0].mutable_elements<float>()[(((6 * 20) + 9) * kInputs) + 5] = extreme;
    const Tensor actual = Run(Layer(image, 1), arguments)[0];
    const Tensor expected = (*Evaluate(Layer(image, 1), arguments))[0];
    for (int64_t i = 0; i < actual.size(); ++i) {
      const int64_t pixel = i / kOutputs;
      const bool sees_it = std::abs((pixel / 20) - 6) <= 1 && std::abs((pixel % 20) - 9) <= 1;
      ASSERT_TRUE(ElementAgrees(actual, expected, i, sees_it ? 1e3 : 1e-4))
          << DescribeDifference(actual, expected, i);
    }
  }
}

TEST_F(WinogradTest, WindowsOfZerosGiveExactZeros) {
  const Shape image = {1, 20, 20};
  std::vector<Tensor> arguments = RandomArguments(Layer(image, 1));
  std::ranges::fill(arguments[0].mutable_elements<float>().first(int64_t{7} * 20 * kInputs), 0.0F);
  const Tensor result = Run(Layer(image, 1), arguments)[0];
  EXPECT_TRUE(std::ranges::all_of(result.elements<float>().first(int64_t{6} * 20 * kOutputs),
                                  [](float element) { return element == 0; }));
}

TEST_F(WinogradTest, TransformsAgreeWithTheEvaluator) {
  const auto transform_only = [] {
    Function function = Layer({4, 15, 14}, 1);
    UseWinograd(function, Modelled());
    for (const Instruction* op : function.instructions()) {
      if (op->opcode == Opcode::kTileTransform) function.AddResult(op);
    }
    return function;
  };
  ASSERT_GT(transform_only().results().size(), 3);
  const std::vector<Tensor> arguments = RandomArguments(transform_only());
  EXPECT_TRUE(
      TensorsAgree(Run(transform_only(), arguments), *Evaluate(transform_only(), arguments), 3e-5));
}

TEST_F(WinogradTest, LeavesAloneWhatItWouldSlowOrSpoil) {
  const auto count = [](const Shape& image, int64_t stride, bool is_floored) {
    return CountRewritten(BuildFunction({image, {3, 3, image[3], 64}}, [&](const Values& x) {
      const Value result = SameConv(x[0], x[1], stride);
      return Values{is_floored ? Floor(result) : result};
    }));
  };
  EXPECT_EQ(count({1, 32, 32, 64}, 1, false), 1);
  EXPECT_EQ(count({1, 32, 32, 64}, 1, true), 0);
  EXPECT_EQ(count({1, 32, 32, 64}, 2, false), 0);
  EXPECT_EQ(count({1, 32, 32, 3}, 1, false), 0);
  EXPECT_EQ(count({1, 1, 1, 64}, 1, false), 0);
  Target forbidding = Modelled();
  forbidding.allows_winograd = false;
  EXPECT_EQ(CountRewritten(Layer({1, 32, 32}, 1), forbidding), 0);
}

}  // namespace
}  // namespace frit::ir
