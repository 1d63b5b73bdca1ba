#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "tests/jit/aot/loaded_program.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit::aot {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using enum absl::StatusCode;

NamedTensors Feed(const std::string& name, absl::string_view value) {
  return {{name, TensorFromText(value)}};
}

std::string Variables(std::initializer_list<const char*> names) {
  std::string text;
  for (const char* name : names) {
    absl::StrAppend(&text, name, " = VarHandleOp() {dtype: f32, shape: shape?, shared_name: '",
                    name, "'}\nread_", name, " = ReadVariableOp(", name, ") {dtype: f32}\n");
  }
  return text;
}

// Adds the checked product of `x` and the weight `w` to `total`.
class AccumulatorTest : public testing::Test {
 protected:
  void SetUp() override {
    session_.Assign("w", "f32[2,2](1, 2, 3, 4)");
    session_.Assign("total", "f32[1,2](100, 200)");
    ASSERT_OK_AND_ASSIGN(program_, LoadedProgram::Build(session_, x_, {"y"}, {"add"}));
  }

  std::vector<double> Step(Instance& instance) {
    return Elements(program_.Run(instance, x_).value()[0]);
  }
  std::vector<double> Total(const Instance& instance) {
    return Elements(program_.Read(instance, "total"));
  }

  TestSession session_{Variables({"w", "total"}) + R"(
    x = Placeholder() {dtype: f32}
    product = MatMul(x, read_w)
    y = CheckNumerics(product) {message: 'a {bad} product'}
    add = AssignAddVariableOp(total, y) {dtype: f32})"};
  const NamedTensors x_ = Feed("x", "f32[1,2](1, 1)");
  LoadedProgram program_;
};

TEST_F(AccumulatorTest, EachInstanceHasItsOwnVariablesAndTheSessionKeepsIts) {
  Instance first = program_.Instantiate();
  const Instance second = program_.Instantiate();
  for (int step = 0; step < 3; ++step) EXPECT_THAT(Step(first), ElementsAre(4, 6));
  EXPECT_THAT(Total(first), ElementsAre(112, 218));
  EXPECT_THAT(Total(second), ElementsAre(100, 200));
  EXPECT_THAT(session_.Read("total"), ElementsAre(100, 200));
}

TEST_F(AccumulatorTest, AFailedCheckNamesItsNodeAndChangesNoVariable) {
  Instance instance = program_.Instantiate();
  Step(instance);
  EXPECT_THAT(program_.Run(instance, Feed("x", "f32[1,2](nan, 1)")),
              AllOf(FailsWith(kInvalidArgument, "node 'y'"),
                    FailsWith(kInvalidArgument, "a {bad} product")));
  EXPECT_THAT(Total(instance), ElementsAre(104, 206));
  Step(instance);
  EXPECT_THAT(Total(instance), ElementsAre(108, 212));
}

TEST_F(AccumulatorTest, ABoundVariableIsUpdatedInTheCallersMemory) {
  Instance instance = program_.Instantiate();
  const size_t index = program_.VariableIndex("total");
  Tensor total = TensorFromText("f32[2](10, 20)");
  ASSERT_OK(AsAbsl(instance.Bind(index, WritableBytesOf(total))));
  Step(instance);
  EXPECT_THAT(Elements(total), ElementsAre(14, 26));
  ASSERT_OK(AsAbsl(instance.Set(index, BytesOf(TensorFromText("f32[2](0)")))));
  Step(instance);
  EXPECT_THAT(Elements(total), ElementsAre(4, 6));
}

TEST_F(AccumulatorTest, WrongAndOverlappingBuffersAreErrors) {
  Instance instance = program_.Instantiate();
  EXPECT_THAT(program_.Run(instance, Feed("x", "f32[3](1)")),
              FailsWith(kInvalidArgument, "the argument 'x' must have 8 bytes, but has 12"));
  Tensor memory = TensorFromText("f32[4](1)");
  const Instance::WritableBytes all = WritableBytesOf(memory);
  const auto run = [&](Instance::Bytes x, Instance::WritableBytes y) {
    return AsAbsl(instance.Run({&x, 1}, {&y, 1}));
  };
  EXPECT_THAT(run(all.first(8), {}),
              FailsWith(kInvalidArgument, "the result 'y' must have 8 bytes"));
  EXPECT_THAT(run(all.first(8), all.subspan(4, 8)), FailsWith(kInvalidArgument, "overlaps"));
  const size_t total = program_.VariableIndex("total");
  EXPECT_THAT(run(instance.Get(total), all.last(8)),
              FailsWith(kInvalidArgument, "'total' overlaps"));
  EXPECT_THAT(AsAbsl(instance.Set(total, all)), FailsWith(kInvalidArgument, "must have 8 bytes"));
  ASSERT_OK(AsAbsl(instance.Bind(total, all.first(8))));
  EXPECT_THAT(AsAbsl(instance.Bind(program_.VariableIndex("w"), all)),
              FailsWith(kInvalidArgument, "would overlap"));
}

TEST(InstanceTest, PackedWeightsFollowSetAndBind) {
  TestSession session(Variables({"w"}) + "x = Placeholder() {dtype: f32}\ny = MatMul(x, read_w)");
  session.Assign("w", "f32[50,70](1)");
  const NamedTensors x = Feed("x", "f32[40,50](1)");
  ASSERT_OK_AND_ASSIGN(const auto program, LoadedProgram::Build(session, x, {"y"}));
  Instance instance = program.Instantiate();
  const auto run = [&] { return Elements(program.Run(instance, x).value()[0]); };
  EXPECT_THAT(run(), Each(50));
  ASSERT_OK(AsAbsl(instance.Set(0, BytesOf(TensorFromText("f32[50,70](2)")))));
  EXPECT_THAT(run(), Each(100));
  Tensor bound = TensorFromText("f32[50,70](3)");
  ASSERT_OK(AsAbsl(instance.Bind(0, WritableBytesOf(bound))));
  EXPECT_THAT(run(), Each(150));
  std::ranges::fill(bound.mutable_elements<float>(), 4.0F);
  ASSERT_OK(AsAbsl(instance.Bind(0, WritableBytesOf(bound))));
  EXPECT_THAT(run(), Each(200));
}

TEST(InstanceTest, VariablesThatPassValuesAlongKeepNoCallersMemory) {
  TestSession session(Variables({"a", "b"}) + R"(
    x = Placeholder() {dtype: f32}
    to_b = AssignVariableOp(b, read_a, ^read_b) {dtype: f32}
    to_a = AssignVariableOp(a, x, ^read_a) {dtype: f32})");
  session.Assign("a", "f32[](1)");
  session.Assign("b", "f32[](2)");
  NamedTensors x = Feed("x", "f32[](0)");
  ASSERT_OK_AND_ASSIGN(const auto program,
                       LoadedProgram::Build(session, x, {"read_b"}, {"to_a", "to_b"}));
  for (const bool binds : {false, true}) {
    Instance instance = program.Instantiate();
    Tensor a = TensorFromText("f32[](1)");
    if (binds) {
      ASSERT_OK(AsAbsl(instance.Bind(program.VariableIndex("a"), WritableBytesOf(a))));
    }
    std::vector<double> delayed(5);
    for (size_t step = 0; step < delayed.size(); ++step) {
      x[0].second.mutable_elements<float>()[0] = 10.0F + static_cast<float>(step);
      delayed[step] = program.Run(instance, x).value()[0].DoubleAt(0);
    }
    EXPECT_THAT(delayed, ElementsAre(2, 1, 10, 11, 12));
  }
}

// Runs the tasks backwards on the caller's thread, as a busy pool might.
class BackwardHook final : public ParallelHook {
 public:
  int size() const override { return 5; }
  void ParallelFor(int64_t count, Task task, void* context) override {
    ++calls;
    while (count > 0) task(context, --count);
  }

  int calls = 0;
};

TEST(InstanceTest, ThreadsAndWorkspacesChangeNoBitOfTheJitsResult) {
  TestSession session(
      "x = Placeholder() {dtype: f32}\np = MatMul(x, x)\nt = Tanh(p)\ny = MatMul(t, x)",
      "--compile=strict");
  Random random(1);
  const NamedTensors x = {{"x", ir::RandomTensor({DType::kFloat32, {301, 301}}, random)}};
  ASSERT_OK_AND_ASSIGN(const auto expected, session.Run(x, {"y"}));
  ASSERT_OK_AND_ASSIGN(const auto program, LoadedProgram::Build(session, x, {"y"}));
  Tensor workspace = *Tensor::Allocate(DType::kUInt8, {program.workspace_bytes()});
  Threads threads(3);
  BackwardHook hook;
  for (const Options& options : {Options{}, Options{&threads}, Options{&hook},
                                 Options{nullptr, WritableBytesOf(workspace)}}) {
    Instance instance = program.Instantiate(options);
    for (int step = 0; step < 3; ++step) {
      EXPECT_TRUE(program.Run(instance, x).value()[0].IsIdenticalTo(expected[0]));
    }
  }
  EXPECT_GT(hook.calls, 0);
  Instance cramped = program.Instantiate({.workspace = WritableBytesOf(workspace).first(16)});
  EXPECT_THAT(program.Run(cramped, x), FailsWith(kInvalidArgument, "the workspace must have"));
}

TEST(InstanceTest, SeededRandomOpsContinueAsInASessionAndOthersFollowTheOptions) {
  TestSession session(R"(
    size = Const() {value: i32[1](4)}
    seeded = RandomUniform(size) {dtype: f32, seed: 1, seed2: 2}
    free = RandomUniform(size) {dtype: f32})");
  ASSERT_OK_AND_ASSIGN(const auto program, LoadedProgram::Build(session, {}, {"seeded", "free"}));
  Instance instance = program.Instantiate();
  for (int step = 0; step < 2; ++step) {
    EXPECT_EQ(Elements(program.Run(instance, {}).value()[0]), session.Fetch("seeded"));
  }
  const auto draw = [&](std::optional<uint64_t> seed) {
    Instance fresh = program.Instantiate({.seed = seed});
    return Elements(program.Run(fresh, {}).value()[1]);
  };
  EXPECT_EQ(draw(0), Elements(program.capture().results[1].value));
  EXPECT_NE(draw(0), draw(1));
  EXPECT_NE(draw({}), draw({}));
}

TEST(InstanceTest, OneLibraryServesEveryTripCountAndCanBeCancelled) {
  TestSession session(R"(
    func more(i: i32, n: i32, v: resource) -> (b: bool = less:z:0) {
      less = Less(i, n) {T: i32}
    }
    func step(i: i32, n: i32, v: resource) -> (a: i32 = next:z:0, b: i32 = n, c: resource = v, ^add) {
      one = Const() {value: i32[](1)}
      next = AddV2(i, one:output:0) {T: i32}
      add = AssignAddVariableOp(v, i) {dtype: i32}
    }
    n = Placeholder() {dtype: i32, shape: shape[]}
    sum = VarHandleOp() {dtype: i32, shared_name: 'sum', shape: shape[]}
    zero = Const() {value: i32[](0)}
    loop = While(zero, n, sum) {cond: @more, body: @step})");
  session.Assign("sum", "i32[](0)");
  ASSERT_OK_AND_ASSIGN(const auto program,
                       LoadedProgram::Build(session, Feed("n", "i32[](1)"), {"loop:0"}));
  std::atomic<bool> cancelled = false;
  Instance instance = program.Instantiate({.cancelled = &cancelled});
  ASSERT_OK(program.Run(instance, Feed("n", "i32[](1000)")));
  cancelled = true;
  EXPECT_THAT(program.Run(instance, Feed("n", "i32[](1000)")), FailsWith(kCancelled, "cancelled"));
  cancelled = false;
  ASSERT_OK(program.Run(instance, Feed("n", "i32[](3)")));
  EXPECT_THAT(Elements(program.Read(instance, "sum")), ElementsAre(499503));
}

TEST(CaptureTest, AFedFlagKeepsBothBranches) {
  TestSession session(R"(
    x = Placeholder() {dtype: f32}
    flag = Placeholder() {dtype: bool, shape: shape[]}
    fork = Switch(x, flag)
    negated = Neg(fork:0)
    squared = Square(fork:1)
    y = Merge(negated, squared))");
  const auto feeds = [](bool flag) {
    return NamedTensors{{"x", Tensor::Scalar(3.0F)}, {"flag", Tensor::Scalar(flag)}};
  };
  ASSERT_OK_AND_ASSIGN(const auto program, LoadedProgram::Build(session, feeds(true), {"y"}));
  Instance instance = program.Instantiate();
  EXPECT_THAT(Elements(program.Run(instance, feeds(true)).value()[0]), ElementsAre(9));
  EXPECT_THAT(Elements(program.Run(instance, feeds(false)).value()[0]), ElementsAre(-3));
}

TEST(CaptureTest, AnArgumentThatDecidesShapesMustKeepItsValue) {
  TestSession session(
      "size = Placeholder() {dtype: i32}\none = Const() {value: f32[](1)}\ny = Fill(size, one)");
  ASSERT_OK_AND_ASSIGN(const auto program,
                       LoadedProgram::Build(session, Feed("size", "i32[1](2)"), {"y"}));
  Instance instance = program.Instantiate();
  EXPECT_THAT(Elements(program.Run(instance, Feed("size", "i32[1](2)")).value()[0]),
              ElementsAre(1, 1));
  EXPECT_THAT(
      program.Run(instance, Feed("size", "i32[1](3)")),
      FailsWith(kInvalidArgument, "'size' must have the value that the model was compiled for"));
}

TEST(CaptureTest, FirstGenerationVariablesCanBeReadButNotWritten) {
  TestSession session(R"(
    v = VariableV2() {dtype: f32, shape: shape[]}
    x = Placeholder() {dtype: f32}
    read = Identity(v)
    y = Mul(read, x)
    store = Assign(v, x))");
  session.Assign("v", "f32[](3)");
  const NamedTensors x = Feed("x", "f32[](2)");
  ASSERT_OK_AND_ASSIGN(const auto program, LoadedProgram::Build(session, x, {"y"}));
  Instance instance = program.Instantiate();
  EXPECT_THAT(Elements(program.Run(instance, x).value()[0]), ElementsAre(6));
  EXPECT_THAT(LoadedProgram::Build(session, x, {"store"}),
              FailsWith(kUnimplemented, "node 'store' (Assign)"));
}

TEST(CaptureTest, WhatALibraryCannotDoIsRefusedByName) {
  TestSession session(Variables({"unset", "grows"}) + R"(
    x = Placeholder() {dtype: f32}
    distinct = Unique(x)
    text = AsString(x)
    name = Const() {value: string[]('a')}
    word = Placeholder() {dtype: string}
    grow = AssignVariableOp(grows, x) {dtype: f32}
    axis = Const() {value: i32[](0)}
    size = ArgMax(x, axis)
    count = Range(size, size, size)
    y = Neg(x))");
  session.Assign("grows", "f32[1](0)");
  const NamedTensors x = Feed("x", "f32[2](1, 2)");
  const auto refused = [](const char* text) { return FailsWith(kUnimplemented, text); };
  EXPECT_THAT(LoadedProgram::Build(session, x, {"distinct", "text"}),
              AllOf(refused("node 'distinct' (Unique): the op runs only on the host"),
                    refused("node 'text' (AsString)")));
  EXPECT_THAT(LoadedProgram::Build(session, x, {"name"}), refused("the result 'name' is a string"));
  EXPECT_THAT(
      LoadedProgram::Build(session, {x[0], {"word", Tensor::Scalar<std::string>("")}}, {"y"}),
      refused("the input 'word' is a string"));
  EXPECT_THAT(LoadedProgram::Build(session, x, {}, {"grow"}),
              refused("shape of the variable 'grows'"));
  EXPECT_THAT(LoadedProgram::Build(session, x, {"read_unset"}),
              FailsWith(kFailedPrecondition, "the variable 'unset' has no value"));
  EXPECT_THAT(std::string(LoadedProgram::Build(session, x, {"count"}).status().message()),
              testing::HasSubstr("node 'count' (Range)"));
}

}  // namespace
}  // namespace frit::aot
