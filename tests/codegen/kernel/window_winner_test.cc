#include <gtest/gtest.h>

#include <cmath>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/composites/arrays.h"
#include "codegen/composites/max_pool_gradient.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

class WindowWinnerTest : public testing::Test {
 protected:
  // Both compiled and not.
  std::vector<Tensor> Run(const Function& function, const std::vector<Tensor>& arguments) {
    const std::vector<Tensor> evaluated = *Evaluate(function, arguments);
    EXPECT_TRUE(TensorsAgree(*CompiledOn(*backend_)(function, arguments), evaluated, 1e-5));
    return evaluated;
  }

  // Of one window over all of `row` and so much padding before it.
  int Winner(Opcode comparison, const std::vector<float>& row, int64_t padding) {
    const Function function = BuildFunction({{std::ssize(row)}}, [&](const Values& x) {
      return Values{
          WindowWinner(comparison, x[0], {.sizes = {x[0].size() + padding}, .low = {padding}})};
    });
    std::vector<Tensor> arguments = RandomArguments(function);
    std::ranges::copy(row, arguments[0].mutable_elements<float>().begin());
    return static_cast<int>(Run(function, arguments)[0].elements<int32_t>()[0] - padding);
  }

  CpuDevice device_{2};
  std::unique_ptr<Backend> backend_ = *CreateCpuBackend(device_);
};

TEST_F(WindowWinnerTest, FollowsEachFrameworkOnTiesAndNan) {
  for (const int64_t padding : {0, 2, 40}) {
    SCOPED_TRACE(padding);
    for (const Opcode comparison : {Opcode::kLt, Opcode::kLe}) {
      EXPECT_EQ(Winner(comparison, {1, 3, 2, 3}, padding), 1);
      EXPECT_EQ(Winner(comparison, {-1, -0.0F, 0, -1}, padding), 1);
      EXPECT_EQ(Winner(comparison, {-INFINITY, -INFINITY}, padding), 0);
    }
    EXPECT_EQ(Winner(Opcode::kLt, {NAN, 3, 2, 1}, padding), 0);
    EXPECT_EQ(Winner(Opcode::kLe, {NAN, 3, 2, 1}, padding), 1);
    EXPECT_EQ(Winner(Opcode::kLt, {3, NAN, 1, 2}, padding), 0);
    EXPECT_EQ(Winner(Opcode::kLe, {3, NAN, 1, 2}, padding), 3);
    EXPECT_EQ(Winner(Opcode::kLt, {-INFINITY, NAN}, padding), 0);
    EXPECT_EQ(Winner(Opcode::kLe, {-INFINITY, NAN}, padding), 1);
  }
}

// The formula for few pieces against the scatter, which serves any window.
TEST_F(WindowWinnerTest, PrizesGoWhereTheWinnersLie) {
  Random random(1);
  for (int i = 0; i < 40; ++i) {
    Shape shape;
    Window window;
    for (int axis = 0; axis < 3; ++axis) {
      window.sizes.push_back(random.Between(1, 5));
      window.strides.push_back(random.Between(1, 4));
      window.dilations.push_back(1);
      window.low.push_back(random.Between(0, 2));
      window.high.push_back(random.Between(0, 2));
      shape.push_back(random.Between(5, 19));
    }
    const Function function = BuildFunction({shape}, [&](const Values& x) {
      const Value winners = WindowWinner(i % 2 == 0 ? Opcode::kLt : Opcode::kLe, x[0], window);
      const Value prizes = Convert(winners, DType::kFloat32) + 2;
      const Value places = PlacesOfWinners(winners, window, shape, DType::kInt32);
      const Value zeros = Full(x[0].function(), DType::kFloat32, {x[0].size()}, 0);
      return Values{Flatten(AwardToWinners(prizes, winners, window, shape)),
                    Scatter(zeros, Flatten(places), Flatten(prizes), Opcode::kAdd)};
    });
    const std::vector<Tensor> results = Run(function, RandomArguments(function, i, Extremes::kYes));
    EXPECT_TRUE(TensorsAgree(results[0], results[1]));
  }
}

}  // namespace
}  // namespace frit::ir
