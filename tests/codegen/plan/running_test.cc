#include <gtest/gtest.h>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

class RunningTest : public testing::Test {
 protected:
  std::unique_ptr<Executable> Compile(Function function, std::vector<Module::Update> updates = {}) {
    return *BuildExecutable({std::move(function), std::move(updates)}, *backend_);
  }

  static absl::StatusOr<Tensor> Run(Executable& executable, const std::vector<Tensor>& arguments) {
    std::vector<const Tensor*> pointers(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = &arguments[i];
    Tensor result;
    FRIT_RETURN_IF_ERROR(executable.Run(pointers, {&result, 1}));
    return result;
  }

  static Function Dense(int64_t rows) {
    return BuildFunction(
        {{rows, 37}, {37, 45}}, [](const Values& x) { return Values{MatMul(x[0], Tanh(x[1]))}; },
        1);
  }

  static Function CheckedUpdate() {
    return BuildFunction({{5000}, {5000}}, [](const Values& x) {
      Check(Lt(x[1], 100), absl::StatusCode::kOutOfRange, "step {index} is too large");
      return Values{x[0] - x[1]};
    });
  }

  CpuDevice device_{2};
  std::unique_ptr<Backend> backend_ = *CreateCpuBackend(device_);
  const std::vector<Module::Update> update_first_ = {{0, 0}};
};

TEST_F(RunningTest, UpdatesOnlyABufferThatNobodyElseHolds) {
  const auto executable = Compile(CheckedUpdate(), update_first_);
  const std::vector<Tensor> arguments = RandomArguments(CheckedUpdate());
  const std::vector<Tensor> expected = *Evaluate(CheckedUpdate(), arguments);
  {
    const Tensor reader = arguments[0];  // NOLINT(performance-unnecessary-copy-initialization)
    EXPECT_NE(Run(*executable, arguments)->data(), reader.data());
  }
  ASSERT_OK_AND_ASSIGN(const Tensor result, Run(*executable, arguments));
  EXPECT_EQ(result.data(), arguments[0].data());
  EXPECT_TRUE(TensorsAgree(result, expected[0]));
}

TEST_F(RunningTest, FailedCheckLeavesTheArgumentWhole) {
  std::vector<Tensor> arguments = RandomArguments(CheckedUpdate());
  arguments[1].mutable_elements<float>().back() = 100;
  const Tensor before = *arguments[0].Clone();
  EXPECT_THAT(Run(*Compile(CheckedUpdate(), update_first_), arguments),
              FailsWith(absl::StatusCode::kOutOfRange, "is too large"));
  EXPECT_TRUE(arguments[0].IsIdenticalTo(before));
}

TEST_F(RunningTest, NewWeightsArePreparedAgain) {
  const auto executable = Compile(Dense(7));
  for (const uint64_t seed : {1, 2}) {
    const std::vector<Tensor> arguments = RandomArguments(Dense(7), seed);
    EXPECT_TRUE(
        TensorsAgree(*Run(*executable, arguments), (*Evaluate(Dense(7), arguments))[0], 1e-5));
    // Holding the weights is what makes their owner copy them before a write.
    EXPECT_FALSE(arguments[1].IsExclusive());
    EXPECT_TRUE(arguments[0].IsExclusive());
  }
}

TEST_F(RunningTest, OtherShapesSharePreparedWeights) {
  const auto small = Compile(Dense(7));
  std::vector<Tensor> arguments = RandomArguments(Dense(7));
  ASSERT_OK(Run(*small, arguments));

  // Changing the weights behind Frit's back shows whether it looks at them again.
  arguments[0] = RandomArguments(Dense(19))[0];
  const Tensor expected = (*Evaluate(Dense(19), arguments))[0];
  std::ranges::fill(arguments[1].mutable_elements<float>(), 0.0F);
  EXPECT_TRUE(TensorsAgree(*Run(*Compile(Dense(19)), arguments), expected, 1e-5));
}

TEST_F(RunningTest, ResultsDoNotDependOnTheNumberOfThreads) {
  const auto model = [] {
    return BuildFunction({{301, 257}, {257, 301}}, [](const Values& x) {
      const Value hidden = Softmax(MatMul(x[0], x[1]));
      return Values{ReduceSum(hidden, {0}) + ReduceSum(Exp(x[0]), {0, 1})};
    });
  };
  const std::vector<Tensor> arguments = RandomArguments(model());
  const Tensor expected = *Run(*Compile(model()), arguments);
  for (const int threads : {1, 7}) {
    CpuDevice device(threads);
    const auto backend = *CreateCpuBackend(device);
    EXPECT_TRUE(Run(**BuildExecutable({model()}, *backend), arguments)->IsIdenticalTo(expected));
  }
}

}  // namespace
}  // namespace frit::ir
