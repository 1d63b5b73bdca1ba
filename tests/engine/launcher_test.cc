// The engine with a front end that is only text. This program links nothing of TensorFlow's graphs.

#include "jit/engine/launcher.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "absl/strings/substitute.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/text.h"
#include "jit/engine/cache/kernel_cache.h"
#include "runtime/base/status.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using Ending = LaunchOutcome::Kind;

// Adds tanh(state) to a variable `turns` times, and returns the sum of its elements.
constexpr const char* kLoop = R"(
  func(%turns: i32[], %state: f32[$0]) {
    %zero = constant 0 : i32[]
    %one = constant 1 : i32[]
    %possible = le %zero, %turns
    check %possible code=OUT_OF_RANGE message="turns is negative"
    %enters = lt %zero, %turns
    %done, %count, %last = while %enters, %zero, %state (%go: bool[], %i: i32[], %x: f32[$0]) {
      %step = tanh %x
      %next = add %x, %step
      %j = add %i, %one
      %again = lt %j, %turns
      yield %again, %j, %next
    }
    %sum = reduce %last combine=add axes=[0]
    return %sum, %last over %state
  })";

FrontEnd LoopFrontEnd() {
  const auto lower = [](const Signature& signature) -> absl::StatusOr<Lowered> {
    FRIT_ASSIGN_OR_RETURN(ir::Module module, ir::ParseModule(absl::Substitute(
                                                 kLoop, signature[1].type.size().value())));
    return Lowered{std::move(module), {{0, 1}, {1}}};
  };
  return {.name = "loop", .lower = lower, .has_loop = true, .source = [] {
            return PieceSource{kLoop};
          }};
}

// Host tensors, of which those from `first_stable` on are weights.
struct Tensors final : LaunchArguments {
  explicit Tensors(std::vector<Tensor> given, size_t first_stable = SIZE_MAX)
      : values(std::move(given)) {
    for (size_t i = 0; i < values.size(); ++i)
      views.push_back({.stable = i >= first_stable, .value = &values[i]});
  }

  absl::StatusOr<std::span<const ArgumentView>> Acquire() override { return views; }

  absl::Status Commit(std::span<const int> updated, std::span<Tensor> results) override {
    for (size_t i = 0; i < updated.size(); ++i)
      values[updated[i]] = results.last(updated.size())[i];
    return absl::OkStatus();
  }

  std::vector<Tensor> values;
  std::vector<ArgumentView> views;
};

std::vector<Tensor> LoopArguments(int32_t turns, int64_t size) {
  return {Tensor::Scalar(turns), Tensor::Of<float>({size}, std::vector(size, 0.25F))};
}

class LauncherTest : public testing::TestWithParam<DeviceKind> {
 protected:
  ~LauncherTest() override {
    StopEngine();
    std::filesystem::remove_all(directory_);
  }

  void StopEngine() {
    launcher_.reset();
    engine_.reset();
  }

  // As a new process would have it, but for the disk.
  void StartEngine(FrontEnd front_end) {
    StopEngine();
    KernelCache::Process().Trim(0);
    engine_ = Engine::Create({.threads = 2, .device = GetParam(), .cache = {directory_}}).value();
    launcher_.emplace(*engine_, *engine_->compiler().value(), std::move(front_end));
  }

  LaunchOutcome Launch(Tensors& arguments, LaunchOptions options = {}) {
    options.is_on_host = true;
    return launcher_->Launch(arguments, {&output_, 1}, options);
  }

  void ExpectAsEvaluated(int32_t turns, int64_t size) {
    Tensors arguments(LoopArguments(turns, size));
    const std::vector<Tensor> expected =
        *ir::Evaluate(*ir::Parse(absl::Substitute(kLoop, size)), LoopArguments(turns, size));
    const LaunchOutcome outcome = Launch(arguments);
    ASSERT_EQ(outcome.kind, Ending::kRan) << outcome.cause;
    EXPECT_NEAR(output_.DoubleAt(0), expected[0].DoubleAt(0), 1e-3);
    EXPECT_NEAR(arguments.values[1].DoubleAt(size - 1), expected[1].DoubleAt(size - 1), 1e-5);
  }

  double Count(Counter counter) { return engine_->stats().Get(counter); }

  const std::string directory_ = absl::StrCat(testing::TempDir(), "launcher_test_", getpid());
  std::shared_ptr<Engine> engine_;
  std::optional<Launcher> launcher_;
  Tensor output_;
};

TEST_P(LauncherTest, RunsALoopAndKeepsItInMemoryAndOnDisk) {
  StartEngine(LoopFrontEnd());
  for (const int32_t turns : {3, 0, 11}) ExpectAsEvaluated(turns, 37);
  EXPECT_EQ(Count(Counter::kPlans), 1);
  ExpectAsEvaluated(2, 5);
  EXPECT_EQ(Count(Counter::kPlans), 2);
  EXPECT_EQ(Count(Counter::kLaunches), 4);
  EXPECT_GT(Count(Counter::kKernelsCompiled), 0);

  StartEngine(LoopFrontEnd());
  ExpectAsEvaluated(7, 37);
  EXPECT_EQ(Count(Counter::kPlansFromDisk), 1);
  EXPECT_GT(Count(Counter::kKernelsFromDisk), 0);
  EXPECT_EQ(Count(Counter::kKernelsCompiled), 0);
}

TEST_P(LauncherTest, AFailedCheckAndADeadlineLeaveTheVariableAlone) {
  StartEngine(LoopFrontEnd());
  Tensors negative(LoopArguments(-1, 5));
  const LaunchOutcome outcome = Launch(negative);
  EXPECT_EQ(outcome.kind, Ending::kCheckFailed);
  EXPECT_THAT(outcome.cause, FailsWith(absl::StatusCode::kOutOfRange, "turns is negative"));

  Tensors endless(LoopArguments(INT32_MAX, 5));
  EXPECT_TRUE(
      absl::IsDeadlineExceeded(Launch(endless, {.timeout = std::chrono::milliseconds(5)}).cause));
  EXPECT_TRUE(endless.values[1].IsIdenticalTo(LoopArguments(0, 5)[1]));
}

TEST_P(LauncherTest, AnObserverHearsOfEachKernel) {
  StartEngine(LoopFrontEnd());
  int turns = 0;
  const StepObserver observer = [&](const StepRun& run) {
    for (const PlanStep* step : run.steps) turns += step->label == "tanh f32[37]" ? 1 : 0;
  };
  Tensors arguments(LoopArguments(3, 37));
  ASSERT_OK(Launch(arguments, {.observer = &observer}).cause);
  EXPECT_EQ(turns, 3);
}

TEST_P(LauncherTest, AFrontEndsErrorIsItsOwn) {
  StartEngine({.name = "refused", .lower = [](const Signature&) { return Unimplemented("no"); }});
  Tensors arguments(LoopArguments(1, 1));
  const LaunchOutcome outcome = Launch(arguments);
  EXPECT_EQ(outcome.kind, Ending::kCannotCompile);
  EXPECT_EQ(outcome.cause, Unimplemented("no"));
}

// The CPU folds a scale into the weights, on the assumption that it is finite.
TEST_P(LauncherTest, ABrokenAssumptionNeedsNothingToFallBackOn) {
  StartEngine({.name = "scaled", .lower = [](const Signature&) {
                 return Lowered{*ir::ParseModule(R"(
                   func(%x: f32[64,8], %w: f32[8,16] stable, %scale: f32[16] stable) {
                     %product = dot %x, %w lhs=[0,2] rhs=[2,1] : f32[64,16]
                     %scales = broadcast %scale axes=[1] : f32[64,16]
                     %scaled = mul %product, %scales
                     %y = exp %scaled
                     return %y
                   })"),
                                {{0, 1, 2}}};
               }});
  std::vector weights(8 * 16, 1.0F);
  weights[0] = -1;  // Times an infinite scale, it would make the sum NaN.
  Tensors arguments(
      {Tensor::Of<float>({64, 8}, std::vector(64 * 8, 1.0F)), Tensor::Of<float>({8, 16}, weights),
       Tensor::Of<float>({16}, std::vector(16, INFINITY))},
      /*first_stable=*/1);
  for (int launch = 0; launch < 2; ++launch) {
    const LaunchOutcome outcome = Launch(arguments);
    ASSERT_EQ(outcome.kind, Ending::kRan);
    EXPECT_EQ(output_.DoubleAt(0), INFINITY);
  }
  EXPECT_EQ(Count(Counter::kPlans), GetParam() == DeviceKind::kCpu ? 2 : 1);
}

INSTANTIATE_TEST_SUITE_P(All, LauncherTest, testing::Values(DeviceKind::kCpu, DeviceKind::kGpu),
                         [](const auto& info) {
                           return info.param == DeviceKind::kCpu ? "Cpu" : "Gpu";
                         });

}  // namespace
}  // namespace frit
