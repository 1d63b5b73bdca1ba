#include "runtime/exec/executor.h"

#include <latch>
#include <thread>

#include "absl/strings/substitute.h"
#include "runtime/host_ops/host_kernel.h"
#include "tests/support/runtime/graph_runner.h"
#include "tests/support/runtime/results_matcher.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;

class ExecutorTest : public testing::Test, protected GraphRunner {
 protected:
  using GraphRunner::Run;
};

TEST_F(ExecutorTest, ServesManyThreadsAtOnce) {
  ASSERT_OK_AND_ASSIGN(const auto executor, Build(R"(
    x = _Arg() {T: i32}
    one = Const() {value: i32[](1)}
    a = AddV2(x, one)
    b = AddV2(x, x)
    c = AddV2(a, b)
    r = _Retval(c)
    s = _Retval(one))"));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int x = 0; x < 100; ++x) {
        EXPECT_THAT(Run(*executor, {absl::StrCat("i32[](", x, ")")}),
                    Gives(absl::StrCat("i32[](", 3 * x + 1, ")"), "i32[](1)"));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(ExecutorTest, RunsIndependentNodesSideBySide) {
  std::latch both(2);
  registry().Add("stateful Meet() -> ()", HostKernel([&](const Node&, KernelContext&) {
                   both.arrive_and_wait();
                   return absl::OkStatus();
                 }));
  EXPECT_OK(Run("a = Meet()\n b = Meet()"));
}

TEST_F(ExecutorTest, RunsWhatIsConstantOnce) {
  int runs = 0;
  registry().Add("Pure(x: resource) -> (y: i32)",
                 CheapHostKernel([&](const Node&, KernelContext& c) {
                   c.outputs[0] = Tensor::Scalar(++runs);
                   return absl::OkStatus();
                 }));
  ASSERT_OK_AND_ASSIGN(const auto executor,
                       Build("v = VarHandleOp() {dtype: i32}\n p = Pure(v)\n r = _Retval(p)"));
  EXPECT_THAT(Run(*executor), Gives("i32[](1)"));
  EXPECT_THAT(Run(*executor), Gives("i32[](1)"));
}

TEST_F(ExecutorTest, TheLastUserOwnsAValue) {
  registry().Add("Owns(x: i32) -> (y: bool)", HostKernel([](const Node&, KernelContext& context) {
                   context.outputs[0] = Tensor::Scalar(context.inputs[0].IsExclusive());
                   return absl::OkStatus();
                 }));
  EXPECT_THAT(Run(R"(
    x = _Arg() {T: i32}
    other = AddV2(x, x)
    owns = Owns(x, ^other)
    r = _Retval(owns))",
                  {"i32[](1)"}),
              Gives("bool[](1)"));
}

TEST_F(ExecutorTest, ErrorsNameTheNode) {
  EXPECT_THAT(
      Run("v = VarHandleOp() {dtype: i32}\n read = ReadVariableOp(v)"),
      FailsWith(StatusCode::kFailedPrecondition, "node 'read' (ReadVariableOp): the variable"));
  EXPECT_THAT(Run("x = Placeholder() {dtype: f32}"),
              FailsWith(StatusCode::kInvalidArgument, "must be fed"));
  EXPECT_THAT(Run("x = _Arg() {T: i32}", {"f32[](1)"}),
              FailsWith(StatusCode::kInvalidArgument, "expected int32, got float32[]"));
  EXPECT_THAT(Run("x = _Arg() {T: i32}"),
              FailsWith(StatusCode::kInvalidArgument, "takes 1 arguments"));
  EXPECT_THAT(Run("x = Mystery()"), FailsWith(StatusCode::kUnimplemented, "Mystery"));
}

constexpr absl::string_view kConditional = R"(
    p = _Arg() {T: bool}
    x = Const() {value: i32[](3)}
    s = Switch(x, p)
    twice = AddV2(s:1, s:1)
)";

TEST_F(ExecutorTest, MergeTakesTheLiveBranch) {
  const std::string graph =
      absl::StrCat(kConditional, "m = Merge(s:0, twice)\n r = _Retval(m)\n i = _Retval(m:1)");
  EXPECT_THAT(Run(graph, {"bool[](0)"}), Gives("i32[](3)", "i32[](0)"));
  EXPECT_THAT(Run(graph, {"bool[](1)"}), Gives("i32[](6)", "i32[](1)"));
  EXPECT_THAT(Run(graph, {"bool[2](1)"}), FailsWith(StatusCode::kInvalidArgument, "scalar"));
}

TEST_F(ExecutorTest, DeadnessFollowsControlEdges) {
  const auto run = [&](absl::string_view rest) {
    return Run(absl::StrCat(kConditional, rest, "\n r = _Retval(y)"), {"bool[](0)"});
  };
  EXPECT_THAT(run("y = Identity(x, ^twice)"),
              FailsWith(StatusCode::kInvalidArgument, "'y:0' has no value"));
  EXPECT_THAT(run("y = Identity(x, ^s)"), Gives("i32[](3)"));
  EXPECT_THAT(run("y = Merge(x, ^twice)"), Gives("i32[](3)"));
  EXPECT_THAT(run("t = ControlTrigger(^twice)\n y = Identity(x, ^t)"), Gives("i32[](3)"));
}

// Counts from `start` up to `limit`, and gives the count as `<name>`. `step` may use `<name>_turn`.
std::string Loop(const std::string& name, const std::string& start, const std::string& limit,
                 const std::string& step, int parallel_iterations) {
  return absl::Substitute(R"(
    $0_enter = Enter($1) {frame_name: '$0', parallel_iterations: $4}
    $0_limit = Enter($2) {frame_name: '$0', is_constant: true, parallel_iterations: $4}
    $0_merge = Merge($0_enter, $0_next) {T: i32}
    $0_less = Less($0_merge, $0_limit)
    $0_cond = LoopCond($0_less)
    $0_switch = Switch($0_merge, $0_cond)
    $0_turn = Identity($0_switch:1)
    $0_one = Const(^$0_turn) {value: i32[](1)}
    $0_sum = AddV2($0_turn, $3)
    $0_next = NextIteration($0_sum)
    $0 = Exit($0_switch:0)
  )",
                          name, start, limit, step, parallel_iterations);
}

TEST_F(ExecutorTest, RunsNestedLoops) {
  for (const int parallel : {1, 2, 10}) {
    // The inner loop counts up to the outer counter, which therefore doubles.
    const std::string graph =
        absl::StrCat("n = _Arg() {T: i32}\n one = Const() {value: i32[](1)}\n r = _Retval(outer)\n",
                     Loop("outer", "one", "n", "inner", parallel),
                     Loop("inner", "outer_one", "outer_turn", "inner_one", parallel));
    EXPECT_THAT(Run(graph, {"i32[](0)"}), Gives("i32[](1)"));
    EXPECT_THAT(Run(graph, {"i32[](200)"}), Gives("i32[](256)"));
  }
}

TEST_F(ExecutorTest, ALoopOnADeadBranchIsDead) {
  const std::string graph = absl::StrCat(kConditional, Loop("loop", "s:1", "twice", "loop_one", 10),
                                         "m = Merge(loop, s:0)\n r = _Retval(m)");
  EXPECT_THAT(Run(graph, {"bool[](0)"}), Gives("i32[](3)"));
  EXPECT_THAT(Run(graph, {"bool[](1)"}), Gives("i32[](6)"));
}

TEST_F(ExecutorTest, RejectsEdgesAcrossFrames) {
  EXPECT_THAT(Build(absl::StrCat(kConditional, Loop("loop", "x", "x", "x", 10))),
              FailsWith(StatusCode::kInvalidArgument, "in the loop 'loop'"));
  EXPECT_THAT(Build(absl::StrCat(kConditional, "e = Exit(x)")),
              FailsWith(StatusCode::kInvalidArgument, "is in no loop"));
}

TEST_F(ExecutorTest, StopsAnEndlessLoop) {
  const std::string graph =
      absl::StrCat("zero = Const() {value: i32[](0)}\n one = Const() {value: i32[](1)}\n",
                   Loop("loop", "zero", "one", "loop_turn", 10));
  const Cancellation deadline(Cancellation::Clock::now() + std::chrono::milliseconds(5));
  RunContext context{&deadline};
  EXPECT_THAT(Run(graph, {}, &context), FailsWith(StatusCode::kDeadlineExceeded, "deadline"));

  Cancellation cancellation;
  context.cancellation = &cancellation;
  const std::jthread canceller([&] { cancellation.Cancel(); });
  EXPECT_THAT(Run(graph, {}, &context), FailsWith(StatusCode::kCancelled, "cancelled"));
}

TEST_F(ExecutorTest, AReferenceIsReadWhenItsUserStarts) {
  EXPECT_THAT(Run(R"(
    v = VariableV2() {dtype: i32}
    one = Const() {value: i32[](1)}
    init = Assign(v, one)
    read = Identity(v, ^init)
    before = AddV2(read, one)
    add = AssignAdd(v, before)
    after = AddV2(read, one, ^add)
    r0 = _Retval(before)
    r1 = _Retval(after)
    r2 = _Retval(init))"),
              Gives("i32[](2)", "i32[](4)", "i32[](3)"));
}

}  // namespace
}  // namespace frit
