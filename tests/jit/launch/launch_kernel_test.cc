#include <latch>
#include <thread>

#include "codegen/backends/cpu/cpu_backend.h"
#include "jit/session/variables.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using enum Counter;

constexpr const char* kSquarePlusSelf = R"(
    x = Placeholder() {dtype: f32}
    square = Mul(x, x)
    y = AddV2(square, x))";

constexpr const char* kCounter = R"(
    v = VarHandleOp() {dtype: i32, shape: shape?, shared_name: 'v'}
    one = Const() {value: i32[](1)}
    add = AssignAddVariableOp(v, one) {dtype: i32}
    read = ReadVariableOp(v) {dtype: i32}
    next = AddV2(read, one)
    store = AssignVariableOp(v, next) {dtype: i32})";

NamedTensors Threes(int count) {
  return {{"x", TensorFromText(absl::StrCat("f32[", count, "](3)"))}};
}

// The CPU back end, with a hook that is called once for each plan and may fail it.
class HookedBackend final : public Backend {
 public:
  using Hook = std::function<absl::Status()>;

  static SessionOptions Options(const Hook& hook) {
    return {.create_backend = [hook](CpuDevice& host) {
      return std::make_unique<HookedBackend>(*CreateCpuBackend(host), hook);
    }};
  }

  HookedBackend(std::unique_ptr<Backend> real, Hook hook)
      : real_(std::move(real)), hook_(std::move(hook)) {}
  const Target& target() const override { return real_->target(); }
  Device& device() const override { return real_->device(); }
  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    return real_->Compile(kernel, dump);
  }
  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    return real_->Load(code);
  }
  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode kernels) const override {
    FRIT_RETURN_IF_ERROR(hook_());
    return real_->MakeRunner(program, std::move(kernels));
  }

 private:
  std::unique_ptr<Backend> real_;
  Hook hook_;
};

void OnEightThreads(const std::function<void(int thread)>& work) {
  std::latch start(8);
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i) {
    threads[i] = std::jthread([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

TEST(LaunchTest, StrictPlansEachShapeOnce) {
  TestSession session(kSquarePlusSelf, "--compile=strict");
  for (const int count : {3, 5, 3, 5}) EXPECT_THAT(session.Fetch("y", Threes(count)), Each(12));
  EXPECT_EQ(session.count(kClusters), 1);
  EXPECT_EQ(session.count(kPlans), 2);
  EXPECT_EQ(session.count(kLaunches), 4);
  EXPECT_EQ(session.count(kFallbackRuns), 0);
}

TEST(LaunchTest, SessionsAndShapesShareMachineCode) {
  TestSession(kSquarePlusSelf).Fetch("y", Threes(1001));
  TestSession session(kSquarePlusSelf);
  EXPECT_THAT(session.Fetch("y", Threes(1003)), Each(12));
  EXPECT_EQ(session.count(kKernelsCompiled), 0);
}

TEST(LaunchTest, LazyCompilesTheFirstShapeAtOnceAndOthersWhenTheyRecur) {
  TestSession session(kSquarePlusSelf, "--compile=lazy");
  std::vector<int64_t> plans;
  for (const int count : {3, 5, 7, 5, 5}) {
    EXPECT_THAT(session.Fetch("y", Threes(count)), Each(12));
    plans.push_back(session.count(kPlans));
  }
  EXPECT_THAT(plans, ElementsAre(1, 1, 1, 2, 2));
  EXPECT_EQ(session.count(kFallbackRuns), 2);
}

TEST(LaunchTest, AsyncNeverWaitsForTheCompiler) {
  std::latch may_finish(1);
  TestSession session(kSquarePlusSelf, "--compile=async", HookedBackend::Options([&] {
                        may_finish.wait();
                        return absl::OkStatus();
                      }));
  for (int i = 0; i < 3; ++i) EXPECT_THAT(session.Fetch("y", Threes(3)), Each(12));
  EXPECT_EQ(session.count(kFallbackRuns), 3);
  may_finish.count_down();
  while (session.count(kLaunches) == 0) ASSERT_THAT(session.Fetch("y", Threes(3)), Each(12));
  EXPECT_EQ(session.count(kPlans), 1);
}

TEST(LaunchTest, ASessionMayCloseWhileItCompiles) {
  TestSession session(kSquarePlusSelf, "--compile=async");
  for (int count = 1; count < 20; ++count) EXPECT_THAT(session.Fetch("y", Threes(count)), Each(12));
}

TEST(LaunchTest, ThreadsThatMissTogetherPlanOnce) {
  TestSession session(kSquarePlusSelf);
  OnEightThreads([&](int) { EXPECT_THAT(session.Fetch("y", Threes(9)), Each(12)); });
  EXPECT_EQ(session.count(kPlans), 1);
  EXPECT_EQ(session.count(kLaunches), 8);
}

TEST(LaunchTest, EvictedPlansAreMadeAgain) {
  TestSession session(kSquarePlusSelf, "--memory_cache_max_bytes=0");
  OnEightThreads([&](int thread) {
    for (int i = 0; i < 3; ++i) EXPECT_THAT(session.Fetch("y", Threes(100 + thread + i)), Each(12));
  });
  EXPECT_GE(session.count(kPlans), 10);
  EXPECT_EQ(session.count(kFallbackRuns), 0);
}

TEST(LaunchTest, ConstantInputsArePartOfTheSignature) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      axis = Placeholder() {dtype: i32}
      y = Sum(x, axis))");
  const Tensor x = TensorFromText("f32[2,2](1, 2, 3, 4)");
  EXPECT_THAT(session.Fetch("y", {{"x", x}, {"axis", Tensor::Scalar(0)}}), ElementsAre(4, 6));
  EXPECT_THAT(session.Fetch("y", {{"x", x}, {"axis", Tensor::Scalar(1)}}), ElementsAre(3, 7));
  EXPECT_EQ(session.count(kLaunches), 2);
}

TEST(LaunchTest, RandomOpsContinueTheirStreamsAcrossFallbacksAndLaunches) {
  constexpr const char* kGraph = R"(
      shape = Placeholder() {dtype: i32}
      y = RandomUniform(shape) {dtype: f32, seed: 1, seed2: 2})";
  TestSession lazy(kGraph, "--compile=lazy");
  TestSession plain(kGraph, "--auto_jit=off");
  for (const int count : {3, 5, 5, 3}) {
    const NamedTensors feeds = {{"shape", Tensor::Of<int32_t>({1}, {count})}};
    EXPECT_EQ(lazy.Fetch("y", feeds), plain.Fetch("y", feeds));
  }
  EXPECT_EQ(lazy.count(kLaunches), 3);
  EXPECT_EQ(lazy.count(kFallbackRuns), 1);
}

TEST(LaunchTest, EightThreadsLoseNoIncrement) {
  for (const char* target : {"add", "store"}) {
    TestSession session(kCounter);
    session.Assign("v", "i32[](0)");
    OnEightThreads([&](int) {
      for (int i = 0; i < 1000; ++i) ASSERT_OK(session.Run({}, {}, {target}));
    });
    EXPECT_THAT(session.Read("v"), ElementsAre(8000)) << target;
    EXPECT_EQ(session.count(kLaunches), 8000);
  }
}

TEST(LaunchTest, NoIncrementIsLostBetweenFallbacksAndLaunches) {
  TestSession session(kCounter, "--compile=async");
  session.Assign("v", "i32[](0)");
  std::atomic<int> increments = 0;
  OnEightThreads([&](int) {
    for (; session.count(kLaunches) < 1000; ++increments) ASSERT_OK(session.Run({}, {}, {"add"}));
  });
  EXPECT_THAT(session.Read("v"), ElementsAre(increments.load()));
  EXPECT_GT(session.count(kFallbackRuns), 0);
}

TEST(LaunchTest, UpdatesInPlaceUnlessSomebodyHoldsTheValue) {
  TestSession session(kCounter);
  session.Assign("v", "i32[999](0)");
  const void* const memory = ReadVariable(*session, "v")->data();
  ASSERT_OK(session.Run({}, {}, {"store"}));
  ASSERT_OK_AND_ASSIGN(const Tensor held, ReadVariable(*session, "v"));
  EXPECT_EQ(held.data(), memory);
  ASSERT_OK(session.Run({}, {}, {"store"}));
  EXPECT_THAT(Elements(held), Each(1));
  EXPECT_THAT(session.Read("v"), Each(2));
}

TEST(LaunchTest, VariablesAreFreeWhileCompilingAndMayChangeShape) {
  std::function<void()> meanwhile;
  TestSession session(kCounter, "", HookedBackend::Options([&] {
                        if (meanwhile) std::exchange(meanwhile, nullptr)();
                        return absl::OkStatus();
                      }));
  session.Assign("v", "i32[2](0)");
  meanwhile = [&] { session.Assign("v", "i32[3](10)"); };
  ASSERT_OK(session.Run({}, {}, {"store"}));
  EXPECT_THAT(session.Read("v"), ElementsAre(11, 11, 11));
  EXPECT_EQ(session.count(kPlans), 2);
}

TEST(LaunchTest, AVariableMayBePassedTwice) {
  TestSession session(R"(
      v = VarHandleOp() {dtype: f32, shape: shape[], shared_name: 'v'}
      w = VarHandleOp() {dtype: f32, shape: shape[], shared_name: 'w'}
      a = Placeholder() {dtype: resource}
      b = Placeholder() {dtype: resource}
      one = Const() {value: f32[](1)}
      first = AssignAddVariableOp(a, one) {dtype: f32}
      second = AssignAddVariableOp(b, one, ^first) {dtype: f32}
      y = ReadVariableOp(a, ^second) {dtype: f32})");
  session.Assign("v", "f32[](0)");
  session.Assign("w", "f32[](0)");
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> handles, session.Run({}, {"v", "w"}));
  EXPECT_THAT(session.Fetch("y", {{"a", handles[0]}, {"b", handles[1]}}), ElementsAre(1));
  EXPECT_THAT(session.Fetch("y", {{"a", handles[0]}, {"b", handles[0]}}), ElementsAre(3));
  EXPECT_THAT(session.Fetch("y", {{"a", handles[1]}, {"b", handles[0]}}), ElementsAre(2));
  EXPECT_EQ(session.count(kFallbackRuns), 0);
}

TEST(LaunchTest, PreparedWeightsFollowTheirVariable) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      w = VarHandleOp() {dtype: f32, shape: shape[33,35], shared_name: 'w'}
      read = ReadVariableOp(w) {dtype: f32}
      y = MatMul(x, read))");
  const NamedTensors x = {{"x", TensorFromText("f32[9,33](1)")}};
  for (int weight = 1; weight < 10; ++weight) {
    session.Assign("w", absl::StrCat("f32[33,35](", weight, ")"));
    ASSERT_THAT(session.Fetch("y", x), Each(33 * weight));
  }
  EXPECT_EQ(session.count(kPlans), 2);  // One that trusts the weights, and one that does not.
}

TEST(LaunchTest, ErrorsAndTheStateAfterThemAreThoseOfTheUncompiledGraph) {
  constexpr const char* kGraph = R"(
      v = VarHandleOp() {dtype: i32, shape: shape?, shared_name: 'v'}
      table = Const() {value: i32[3](5, 6, 7)}
      i = Placeholder() {dtype: i32}
      axis = Const() {value: i32[](0)}
      before = AssignAddVariableOp(v, i) {dtype: i32}
      row = GatherV2(table, i, axis, ^before)
      after = AssignAddVariableOp(v, row) {dtype: i32})";
  TestSession jit(kGraph);
  TestSession plain(kGraph, "--auto_jit=off");
  const auto expect_same_failure = [&](const char* index) {
    const NamedTensors feeds = {{"i", TensorFromText(index)}};
    const absl::Status expected = plain.Run(feeds, {}, {"after"}).status();
    EXPECT_FALSE(expected.ok());
    EXPECT_EQ(jit.Run(feeds, {}, {"after"}).status(), expected);
  };
  expect_same_failure("i32[2](0, 1)");  // The variable is uninitialised.
  jit.Assign("v", "i32[2](0)");
  plain.Assign("v", "i32[2](0)");
  expect_same_failure("i32[3](0, 1, 2)");  // The shapes do not fit.
  expect_same_failure("i32[2](1, 9)");     // An index is out of range, after a write.
  EXPECT_THAT(jit.Read("v"), ElementsAre(1, 9));
  ASSERT_OK(jit.Run({{"i", TensorFromText("i32[2](0, 1)")}}, {}, {"after"}));
  EXPECT_THAT(jit.Read("v"), ElementsAre(6, 16));
}

TEST(LaunchTest, ACompileFailureFallsBackWarnsOnceAndIsCounted) {
  TestSession session(kSquarePlusSelf, "",
                      HookedBackend::Options([] { return Unimplemented("out of registers"); }));
  testing::internal::CaptureStderr();
  for (const int count : {3, 3, 5}) EXPECT_THAT(session.Fetch("y", Threes(count)), Each(12));
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, testing::HasSubstr("out of registers"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  EXPECT_EQ(session.count(kCompileFailures), 2);
  EXPECT_EQ(session.count(kFallbackRuns), 3);
}

TEST(LaunchTest, MustCompileHasNoFallback) {
  constexpr const char* kGraph = R"(
      x = Placeholder() {dtype: f32}
      y = Mul(x, x) {_XlaMustCompile: true})";
  TestSession async(kGraph, "--auto_jit=off --compile=async");
  EXPECT_THAT(async.Fetch("y", Threes(3)), Each(9));
  EXPECT_EQ(async.count(kLaunches), 1);

  TestSession failing(kGraph, "", HookedBackend::Options([] { return Unimplemented("too big"); }));
  EXPECT_THAT(failing.Run(Threes(3), {"y"}),
              FailsWith(absl::StatusCode::kUnimplemented, "too big"));
}

}  // namespace
}  // namespace frit
