#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/executable/backend.h"
#include "runtime/exec/run_context.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::ElementsAre;
using enum Counter;

// Running sums of the rows of `x`, which the loop also adds to the variable `total`.
constexpr absl::string_view kRunningSums = R"(
  func more(i: i32, n: i32, sum: f32, in: variant, out: variant, v: resource) -> (b: bool = less:z:0) {
    less = Less(i, n) {T: i32}
  }
  func step(i: i32, n: i32, sum: f32, in: variant, out: variant, v: resource) ->
      (a: i32 = next:z:0, b: i32 = n, c: f32 = added:z:0, d: variant = in, e: variant = set:l:0,
       f: resource = v, ^update) {
    one = Const() {value: i32[](1)}
    any = Const() {value: i32[](-1)}
    next = AddV2(i, one:output:0) {T: i32}
    row = TensorListGetItem(in, i, any:output:0) {element_dtype: f32}
    added = AddV2(sum, row:item:0) {T: f32}
    set = TensorListSetItem(out, i, added:z:0) {element_dtype: f32}
    update = AssignAddVariableOp(v, row:item:0) {dtype: f32}
  }
  x = Placeholder() {dtype: f32}
  like = Placeholder() {dtype: f32}
  total = VarHandleOp() {dtype: f32, shared_name: 'total', shape: shape[]}
  zero = Const() {value: i32[](0)}
  none = Const() {value: f32[](0)}
  scalar = Const() {value: i32[0]()}
  n = Size(like)
  in = TensorListFromTensor(x, scalar)
  out = TensorListReserve(scalar, n) {element_dtype: f32}
  loop = While(zero, n, none, in, out, total) {cond: @more, body: @step}
  sums = TensorListStack(loop:4, scalar) {element_dtype: f32}
)";

class CountedLoopTest : public testing::Test {
 protected:
  CountedLoopTest() { session_.Assign("total", "f32[](0)"); }

  static NamedTensors Feeds(absl::string_view x, absl::string_view like) {
    return {{"x", TensorFromText(x)}, {"like", TensorFromText(like)}};
  }

  TestSession session_{kRunningSums, "--compile=strict"};
};

TEST_F(CountedLoopTest, IsOneLaunchForAnyLength) {
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[3](1, 2, 4)", "f32[3](0)")), ElementsAre(1, 3, 7));
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[2](8, 1)", "f32[2](0)")), ElementsAre(8, 9));
  EXPECT_THAT(session_.Fetch("sums", Feeds("f32[0]()", "f32[0]()")), ElementsAre());
  EXPECT_THAT(session_.Read("total"), ElementsAre(16));
  EXPECT_EQ(session_.count(kLaunches), 3);
  EXPECT_EQ(session_.count(kFallbackRuns), 0);
}

TEST_F(CountedLoopTest, ALongLoopIsOneLaunchToo) {
  EXPECT_EQ(session_.Fetch("sums", Feeds("f32[100000](1)", "f32[100000](0)")).back(), 100000);
  EXPECT_THAT(session_.Read("total"), ElementsAre(100000));
  EXPECT_EQ(session_.count(kLaunches), 1);
  EXPECT_EQ(session_.count(kFallbackRuns), 0);
}

TEST_F(CountedLoopTest, AnErrorKeepsTheTurnsBeforeIt) {
  EXPECT_THAT(session_.Run(Feeds("f32[2](1, 2)", "f32[3](0)"), {"sums"}),
              FailsWith(absl::StatusCode::kInvalidArgument, "there is no element 2"));
  EXPECT_THAT(session_.Read("total"), ElementsAre(3));
}

// A loop in the form that TensorFlow lowers to, of `n` turns. `body` takes the turn `i` and the
// state `s`, which begins as the node `first` and has the given type, and defines `next`.
std::string Loop(absl::string_view type, absl::string_view around, absl::string_view body) {
  return absl::Substitute(R"(
    n = Placeholder() {dtype: i32, shape: shape[]}
    zero = Const() {value: i32[](0)}
    any = Const() {value: i32[](-1)}
    n_in = Enter(n) {frame_name: 'f', is_constant: true}
    i_in = Enter(zero) {frame_name: 'f'}
    s_in = Enter(first) {frame_name: 'f'}
    i_now = Merge(i_in, i_next) {T: i32}
    s_now = Merge(s_in, s_next) {T: $0}
    less = Less(i_now, n_in)
    more = LoopCond(less)
    i_fork = Switch(i_now, more)
    s_fork = Switch(s_now, more)
    i = Identity(i_fork:1)
    s = Identity(s_fork:1)
    one = Const(^i) {value: i32[](1)}
    plus = AddV2(i, one)
    i_next = NextIteration(plus)
    s_next = NextIteration(next)
    last = Exit(s_fork)
    $1
    $2)",
                          type, around, body);
}

NamedTensors Turns(int32_t count) { return {{"n", Tensor::Scalar(count)}}; }

void ExpectLaunches(const TestSession& session, int launches) {
  EXPECT_EQ(session.count(kLaunches), launches);
  EXPECT_EQ(session.count(kFallbackRuns), 0);
  EXPECT_EQ(session.count(kCompileFailures), 0);
}

// Counts the steps of the Collatz sequence from 27 that are odd, in a variable.
std::string Collatz() {
  return Loop("i32", R"(
    first = Const() {value: i32[](27)}
    odds = VarHandleOp() {dtype: i32, shared_name: 'odds', shape: shape[]})",
              R"(
    odds_in = Enter(odds) {frame_name: 'f', is_constant: true}
    two = Const(^i) {value: i32[](2)}
    parity = FloorMod(s, two)
    is_odd = Equal(parity, one)
    side = Switch(s, is_odd)
    half = FloorDiv(side:0, two)
    tripled = AddN(side:1, side:1, side:1, one)
    count = AssignAddVariableOp(odds_in, one, ^tripled)
    counted = Identity(tripled, ^count)
    next = Merge(half, counted))");
}

TEST(CompiledLoopTest, FedTurnsAndBranchesOnDataShareOnePlan) {
  TestSession session(Collatz());
  session.Assign("odds", "i32[](0)");
  EXPECT_THAT(session.Fetch("last", Turns(0)), ElementsAre(27));
  EXPECT_THAT(session.Fetch("last", Turns(111)), ElementsAre(1));
  EXPECT_THAT(session.Read("odds"), ElementsAre(41));
  ExpectLaunches(session, 2);
  EXPECT_EQ(session.count(kPlans), 1);
}

TEST(CompiledLoopTest, StopsAtItsDeadlineOrWhenCancelledAndWritesNothing) {
  TestSession session(Collatz());
  session.Assign("odds", "i32[](0)");
  ASSERT_OK(session.Run(Turns(0), {"last"}));
  ASSERT_OK_AND_ASSIGN(const Call* call, session->Prepare({.feeds = {"n"}, .fetches = {"last"}}));
  const Tensor endless = Tensor::Scalar<int32_t>(INT32_MAX);
  const auto run = [&](const Cancellation& cancellation) {
    const RunContext context{&cancellation};
    Tensor result;
    return call->Run(std::array{&endless}, {&result, 1}, &context);
  };
  Cancellation cancellation;
  const std::jthread canceller([&] {
    while (session.count(kLaunches) < 2) std::this_thread::yield();
    cancellation.Cancel();
  });
  EXPECT_THAT(run(cancellation), FailsWith(absl::StatusCode::kCancelled, "cancelled"));
  EXPECT_THAT(run(Cancellation(Cancellation::Clock::now() + std::chrono::milliseconds(50))),
              FailsWith(absl::StatusCode::kDeadlineExceeded, "deadline"));
  EXPECT_THAT(session.Read("odds"), ElementsAre(0));
}

// Pushes the state's product with a fed matrix, which is packed once, onto a list.
std::string Powers() {
  return Loop("variant", R"(
    w = Placeholder() {dtype: f32}
    empty = EmptyTensorList(any, any) {element_dtype: f32}
    first = TensorListPushBack(empty, w)
    all = TensorListStack(last, any) {element_dtype: f32})",
              R"(
    w_in = Enter(w) {frame_name: 'f', is_constant: true}
    some = Const(^i) {value: i32[](-1)}
    previous = TensorListGetItem(s, i, some) {element_dtype: f32}
    product = MatMul(previous, w_in)
    next = TensorListPushBack(s, product))");
}

NamedTensors PowersOf(absl::string_view matrix, int32_t count) {
  return {{"n", Tensor::Scalar(count)}, {"w", TensorFromText(matrix)}};
}

TEST(CompiledLoopTest, AListOfAnyLengthIsAResult) {
  TestSession session(Powers());
  ASSERT_OK_AND_ASSIGN(const auto all, session.Run(PowersOf("f32[2,2](1, 1, 1, 0)", 9), {"all"}));
  EXPECT_THAT(all[0].shape(), ElementsAre(10, 2, 2));
  EXPECT_EQ(Elements(all[0])[36], 89);
  EXPECT_THAT(session.Fetch("all", PowersOf("f32[2,2](2, 0, 0, 3)", 1)),
              ElementsAre(2, 0, 0, 3, 4, 0, 0, 9));
  ExpectLaunches(session, 2);
}

class CountingDevice final : public Device {
 public:
  explicit CountingDevice(Device& device) : device_(device) {}
  DeviceKind kind() const override { return device_.kind(); }
  std::string name() const override { return device_.name(); }
  absl::StatusOr<RefPtr<Buffer>> Allocate(int64_t bytes) override {
    ++allocations;
    return device_.Allocate(bytes);
  }
  Stream& stream() override { return device_.stream(); }

  static inline int allocations = 0;

 private:
  Device& device_;
};

class CountingBackend final : public Backend {
 public:
  explicit CountingBackend(CpuDevice& host) : inner_(*CreateCpuBackend(host)), device_(host) {}
  const Target& target() const override { return inner_->target(); }
  Device& device() const override { return device_; }
  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    return inner_->Compile(kernel, dump);
  }
  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    return inner_->Load(code);
  }
  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode kernels) const override {
    return inner_->MakeRunner(program, std::move(kernels));
  }

 private:
  std::unique_ptr<Backend> inner_;
  mutable CountingDevice device_;
};

TEST(CompiledLoopTest, AllocatesOnlyToDoubleAList) {
  TestSession session(Powers(), "", {.create_backend = [](CpuDevice& host) {
                        return std::make_unique<CountingBackend>(host);
                      }});
  const auto allocations = [&](int32_t turns) {
    CountingDevice::allocations = 0;
    EXPECT_OK(session.Run(PowersOf("f32[17,17](0)", turns), {"all"}));
    return CountingDevice::allocations;
  };
  allocations(1);
  const int few = allocations(63);
  EXPECT_GT(few, 0);
  EXPECT_EQ(allocations(1023), few + 4);
}

TEST(CompiledLoopTest, ALoopWhoseShapesChangeHasItsBodyCompiled) {
  TestSession session(Loop("f32", "first = Const() {value: f32[1](1)}", R"(
    axis = Const(^i) {value: i32[](0)}
    negated = Neg(s)
    next = ConcatV2(s, negated, axis))"));
  EXPECT_THAT(session.Fetch("last", Turns(2)), ElementsAre(1, -1, -1, 1));
  EXPECT_GT(session.count(kLaunches), 2);
  EXPECT_EQ(session.count(kFallbackRuns), 0);
}

TEST(CompiledLoopTest, AnArrayRefusesASecondWriteAsItDoesUncompiled) {
  TestSession session(Loop("f32", R"(
    three = Const() {value: i32[](3)}
    array = TensorArrayV3(three) {dtype: i32, element_shape: shape[]}
    first = Identity(array:1)
    indices = Const() {value: i32[3](2, 1, 0)}
    all = TensorArrayGatherV3(array, indices, last) {dtype: i32})",
                           R"(
    array_in = Enter(array) {frame_name: 'f', is_constant: true}
    two = Const(^i) {value: i32[](2)}
    index = FloorMod(i, two)
    next = TensorArrayWriteV3(array_in, index, plus, s))"));
  EXPECT_THAT(session.Fetch("all", Turns(2)), ElementsAre(0, 2, 1));
  ExpectLaunches(session, 1);
  EXPECT_THAT(session.Run(Turns(3), {"all"}),
              FailsWith(absl::StatusCode::kInvalidArgument, "element 0 has already been written"));
}

TEST(CompiledLoopTest, ALoopSeesAnotherThreadTellItToStop) {
  TestSession session(R"(
    func goes(i: i32, stop: resource, turns: resource) -> (b: bool = not:y:0) {
      read = ReadVariableOp(stop) {dtype: bool}
      not = LogicalNot(read:value:0)
    }
    func step(i: i32, stop: resource, turns: resource) ->
        (j: i32 = i, s: resource = stop, t: resource = turns, ^add) {
      add = AssignAddVariableOp(turns, i) {dtype: i32}
    }
    one = Const() {value: i32[](1)}
    stop = VarHandleOp() {dtype: bool, shared_name: 'stop', shape: shape[]}
    turns = VarHandleOp() {dtype: i32, shared_name: 'turns', shape: shape[]}
    loop = While(one, stop, turns) {cond: @goes, body: @step})");
  session.Assign("stop", "bool[](0)");
  session.Assign("turns", "i32[](0)");
  const std::jthread stopper([&] {
    while (session.Read("turns")[0] < 3) std::this_thread::yield();
    session.Assign("stop", "bool[](1)");
  });
  EXPECT_THAT(session.Fetch("loop"), ElementsAre(1));
}

TEST(CompiledLoopTest, ALoopLetsAnotherThreadAtWhatItWrites) {
  TestSession session(R"(
    func goes(one: f32, v: resource) -> (b: bool = positive:z:0) {
      read = ReadVariableOp(v) {dtype: f32}
      positive = Greater(read:value:0, one) {T: f32}
    }
    func step(one: f32, v: resource) -> (same: f32 = one, w: resource = v, ^add) {
      add = AssignAddVariableOp(v, one) {dtype: f32}
    }
    one = Const() {value: f32[](1)}
    v = VarHandleOp() {dtype: f32, shared_name: 'v', shape: shape[]}
    loop = While(one, v) {cond: @goes, body: @step})");
  session.Assign("v", "f32[](2)");
  const std::jthread stopper([&] {
    while (session.Read("v")[0] == 2) std::this_thread::yield();
    session.Assign("v", "f32[](-9)");
  });
  EXPECT_THAT(session.Fetch("loop"), ElementsAre(1));
  EXPECT_LT(session.Read("v")[0], 0);
}

TEST(CompiledLoopTest, AnUnrolledLoopStopsWhenCancelledAndWritesNothing) {
  TestSession session(R"(
    func more(i: i32, x: f32, v: resource) -> (b: bool = less:z:0) {
      limit = Const() {value: i32[](100)}
      less = Less(i, limit:output:0) {T: i32}
    }
    func step(i: i32, x: f32, v: resource) -> (j: i32 = next:z:0, y: f32 = square:product:0, w: resource = v, ^add) {
      one = Const() {value: i32[](1)}
      next = AddV2(i, one:output:0) {T: i32}
      square = MatMul(x, x) {T: f32}
      add = AssignAddVariableOp(v, one:output:0) {dtype: i32}
    }
    zero = Const() {value: i32[](0)}
    x = Placeholder() {dtype: f32}
    v = VarHandleOp() {dtype: i32, shared_name: 'v', shape: shape[]}
    loop = While(zero, x, v) {cond: @more, body: @step})");
  session.Assign("v", "i32[](0)");
  ASSERT_OK_AND_ASSIGN(const Call* call, session->Prepare({.feeds = {"x"}, .fetches = {"loop:1"}}));
  const Tensor x = TensorFromText("f32[2000,2000](0)");
  Cancellation cancellation;
  const std::jthread canceller([&] {
    while (session.count(kLaunches) == 0) std::this_thread::yield();
    cancellation.Cancel();
  });
  const RunContext context{&cancellation};
  Tensor result;
  EXPECT_THAT(call->Run(std::array{&x}, {&result, 1}, &context),
              FailsWith(absl::StatusCode::kCancelled, "cancelled"));
  EXPECT_THAT(session.Read("v"), ElementsAre(0));
}

// `region` must be compiled, but for its text, and that includes the conditional's branch.
constexpr absl::string_view kOutsideCompilation = R"(
  func digits(x: f32) -> (y: f32 = number:output:0) {
    text = AsString(x) {T: f32, precision: 0}
    number = StringToNumber(text:output:0) {out_type: f32}
  }
  func rounds(x: f32) -> (y: f32 = square:y:0) {
    text = AsString(x) {T: f32, precision: 0, _xla_outside_compilation: '0'}
    number = StringToNumber(text:output:0) {out_type: f32, _xla_outside_compilation: '0'}
    square = Square(number:output:0) {T: f32}
  }
  func region(x: f32, p: bool) -> (y: f32 = sum:z:0) {
    negated = Neg(x) {T: f32}
    inside = If(p, negated:y:0) {Tcond: bool, Tin: [f32], Tout: [f32], then_branch: @rounds,
                                 else_branch: @rounds}
    outside = If(p, negated:y:0) {Tcond: bool, Tin: [f32], Tout: [f32], then_branch: @digits,
                                  else_branch: @digits, _xla_outside_compilation: '1'}
    sum = AddV2(inside:output:0, outside:output:0) {T: f32}
  }
  x = Placeholder() {dtype: f32}
  p = Const() {value: bool[](1)}
  y = PartitionedCall(x, p) {f: @region, Tin: [f32, bool], Tout: [f32], _XlaMustCompile: true}
)";

TEST(MustCompileTest, NodesMarkedForOutsideCompilationRunOnTheHost) {
  TestSession session(kOutsideCompilation, "--auto_jit=off");
  EXPECT_THAT(session.Fetch("y", {{"x", TensorFromText("f32[](2.9)")}}), ElementsAre(6));
  ExpectLaunches(session, 3);
}

TEST(MustCompileTest, ARegionThatSharesAClusterStillOwnsItsFailure) {
  TestSession session(R"(
    x = Placeholder() {dtype: f32}
    y = Placeholder() {dtype: f32}
    negated = Neg(x)
    sum = AddV2(negated, y) {_XlaMustCompile: true})");
  const Tensor pair = TensorFromText("f32[2](1, 2)");
  EXPECT_THAT(session.Fetch("sum", {{"x", pair}, {"y", pair}}), ElementsAre(0, 0));
  ExpectLaunches(session, 1);
  EXPECT_THAT(session.Run({{"x", pair}, {"y", TensorFromText("f32[3](0)")}}, {"sum"}),
              FailsWith(absl::StatusCode::kInvalidArgument, "must be compiled: node 'sum'"));
}

}  // namespace
}  // namespace frit
