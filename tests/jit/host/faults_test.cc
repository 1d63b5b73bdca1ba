// Each allocation, each step of compiling and each file operation fails in turn. The call then
// fails cleanly or works all the same, variables stay whole, and the next call works.

#include "tests/jit/host/faults.h"

#include <pthread.h>

#include "jit/session/variables.h"
#include "runtime/base/exceptions.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::Eq;
using Values = std::vector<double>;

constexpr const char* kModel = FRIT_SOURCE_DIR "/examples/models/regression";

constexpr const char* kStep = R"(
    x = Placeholder() {dtype: f32}
    v = VarHandleOp() {dtype: f32, shape: shape[2,2], shared_name: 'v'}
    w = VarHandleOp() {dtype: f32, shape: shape[2,2], shared_name: 'w'}
    weights = ReadVariableOp(w) {dtype: f32}
    product = MatMul(x, weights)
    checked = CheckNumerics(product) {message: 'product'}
    add = AssignAddVariableOp(v, checked) {dtype: f32}
    read = ReadVariableOp(v, ^add) {dtype: f32}
    y = Neg(read))";

// Calls `attempt` with the first fault of a kind, then the second, until it meets none. It gives
// the function that runs its work under that fault.
using UnderFault = std::function<absl::Status(const std::function<absl::Status()>& work)>;
int ForEachFault(FaultKind kind, const std::function<void(const UnderFault&)>& attempt) {
  bool has_happened = true;
  int successes = 0;
  for (; has_happened && !testing::Test::HasFailure(); ++successes) {
    SCOPED_TRACE(absl::StrCat("after ", successes, " successes"));
    attempt([&](const std::function<absl::Status()>& work) {
      const InjectedFault fault(kind, successes);
      absl::Status status = CatchExceptions(work);
      has_happened = InjectedFault::HasHappened();
      EXPECT_TRUE(has_happened || status.ok()) << status;
      return status;
    });
  }
  return successes - 1;
}

// One first step and one warm one. Compiled code is shared, unless the flags keep none in memory.
void StepUnder(const UnderFault& under_fault, const std::string& flags, bool may_fail) {
  TestSession session(kStep, "--threads=1 " + flags, {.create_backend = CreateFaultyBackend});
  session.Assign("v", "f32[2,2](0)");
  session.Assign("w", "f32[2,2](1, 2, 3, 4)");
  const NamedTensors feeds = {{"x", TensorFromText("f32[2,2](1, 0, 0, 1)")}};
  const auto after = [](double steps) { return Values{steps, 2 * steps, 3 * steps, 4 * steps}; };
  int steps = 0;
  const absl::Status status = under_fault([&] {
    for (; steps < 2; ++steps) FRIT_RETURN_IF_ERROR(session.Run(feeds, {"y"}).status());
    return absl::OkStatus();
  });
  EXPECT_TRUE(status.ok() || (may_fail && absl::IsResourceExhausted(status))) << status;
  const Values left = session.Read("v");
  EXPECT_THAT(left, AnyOf(Eq(after(steps)), Eq(after(status.ok() ? steps : steps + 1))));
  EXPECT_EQ(session.Fetch("y", feeds), after(-left[0] - 1));
}

TEST(FaultTest, AllocationWhileRunning) {
  for (const char* flags : {"--auto_jit=on", "--auto_jit=off"}) {
    const auto step = [&](const UnderFault& fault) { StepUnder(fault, flags, /*may_fail=*/true); };
    EXPECT_GT(ForEachFault(FaultKind::kAllocation, step), 2) << flags;
  }
}

// Any compilation with this bound empties the process's cache of kernels.
void ForgetKernels() {
  TestSession("x = Placeholder() {dtype: f32} y = Neg(x)", "--memory_cache_max_bytes=0")
      .Fetch("y", {{"x", Tensor::Scalar(1.0F)}});
}

TEST(FaultTest, CompilerOnlyCostsSpeed) {
  const auto step = [](const UnderFault& fault) {
    ForgetKernels();
    StepUnder(fault, "", /*may_fail=*/false);
  };
  EXPECT_GT(ForEachFault(FaultKind::kCompiler, step), 2);
}

TEST(FaultTest, TheRunAfterACompilerFaultCompiles) {
  const auto step = [](const UnderFault& under_fault) {
    ForgetKernels();
    TestSession session("x = Placeholder() {dtype: f32} y = Neg(x) {_XlaMustCompile: true}", "",
                        {.create_backend = CreateFaultyBackend});
    const NamedTensors feeds = {{"x", Tensor::Scalar(2.0F)}};
    under_fault([&] { return session.Run(feeds, {"y"}).status(); }).IgnoreError();
    EXPECT_THAT(session.Fetch("y", feeds), ElementsAre(-2));
    EXPECT_EQ(session.count(Counter::kPlans), 1);
  };
  EXPECT_GT(ForEachFault(FaultKind::kCompiler, step), 2);
}

// While it lives, no thread can start, since none can have its stack.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&attributes_);
    pthread_attr_getstacksize(&attributes_, &usual_bytes_);
    SetStack(size_t{1} << 60);
  }
  NoNewThreads(const NoNewThreads&) = delete;
  NoNewThreads& operator=(const NoNewThreads&) = delete;
  ~NoNewThreads() {
    SetStack(usual_bytes_);
    pthread_attr_destroy(&attributes_);
  }

 private:
  void SetStack(size_t bytes) {
    pthread_attr_setstacksize(&attributes_, bytes);
    pthread_setattr_default_np(&attributes_);
  }

  pthread_attr_t attributes_{};
  size_t usual_bytes_ = 0;
};

TEST(FaultTest, WithoutAThreadForTheCompilerClustersRunUncompiled) {
  TestSession session("x = Placeholder() {dtype: f32} y = Neg(x)", "--threads=1 --compile=async");
  const NoNewThreads no_threads;
  EXPECT_THAT(session.Fetch("y", {{"x", Tensor::Scalar(2.0F)}}), ElementsAre(-2));
  EXPECT_EQ(session.count(Counter::kFallbackRuns), 1);
}

TEST(FaultTest, WithoutAThreadForABlockingOpTheRunFails) {
  TestSession session(R"(
      x = Placeholder() {dtype: f32}
      queue = FIFOQueueV2() {component_types: [f32]}
      put = QueueEnqueueV2(queue, x)
      y = QueueDequeueV2(queue) {component_types: [f32]}
      both = Identity(y, ^put))",
                      "--threads=1");
  const NamedTensors feeds = {{"x", Tensor::Scalar(2.0F)}};
  {
    const NoNewThreads no_threads;
    const absl::Status status = session.Run(feeds, {"both"}).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
  }
  EXPECT_THAT(session.Fetch("both", feeds), ElementsAre(2));
}

TEST(FaultTest, DiskCacheOnlyCostsSpeed) {
  const ScratchDirectory scratch;
  const std::string flags = "--cache_dir=" + scratch.root();
  const auto step = [&](const UnderFault& fault) { StepUnder(fault, flags, /*may_fail=*/false); };
  // The first round fills the cache, and the second only reads it.
  for (int round = 0; round < 2; ++round) EXPECT_GT(ForEachFault(FaultKind::kFile, step), 0);
}

class CheckpointFaultTest : public testing::TestWithParam<FaultKind> {};

TEST_P(CheckpointFaultTest, Loading) {
  const auto load = [](const UnderFault& under_fault) {
    const absl::Status status = under_fault([]() -> absl::Status {
      FRIT_ASSIGN_OR_RETURN(Model model, LoadModel(kModel));
      FRIT_ASSIGN_OR_RETURN(const auto session, Session::Create(std::move(model), {}));
      return ReadVariable(*session, "weights").status();
    });
    EXPECT_FALSE(absl::IsInternal(status)) << status;
  };
  EXPECT_GT(ForEachFault(GetParam(), load), 2);
}

TEST_P(CheckpointFaultTest, SavingLeavesTheOldOrTheNew) {
  TestSession session(LoadModel(kModel).value());
  const auto save = [&](const UnderFault& under_fault) {
    const ScratchDirectory scratch;
    const std::string prefix = scratch.Path("saved");
    session.Assign("weights", "f32[3](1)");
    ASSERT_OK(SaveVariables(*session, prefix));
    session.Assign("weights", "f32[3](2)");
    const bool is_saved = under_fault([&] { return SaveVariables(*session, prefix); }).ok();
    session.Assign("weights", "f32[3](3)");
    ASSERT_OK(RestoreVariables(*session, prefix));
    const double old = is_saved ? 2 : 1;
    EXPECT_THAT(session.Read("weights"), AnyOf(ElementsAre(old, old, old), ElementsAre(2, 2, 2)));
    EXPECT_OK(SaveVariables(*session, prefix));
  };
  EXPECT_GT(ForEachFault(GetParam(), save), 2);
}

INSTANTIATE_TEST_SUITE_P(, CheckpointFaultTest,
                         testing::Values(FaultKind::kAllocation, FaultKind::kFile));

}  // namespace
}  // namespace frit
