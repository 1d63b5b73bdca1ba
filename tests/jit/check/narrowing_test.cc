#include "jit/check/narrowing.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "jit/check/comparison.h"
#include "runtime/arrays/npz.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

// The CPU back end, but that it computes `wrong` wherever a kernel asks for `right`.
class FaultyBackend final : public Backend {
 public:
  static SessionOptions Options(ir::Opcode right, ir::Opcode wrong) {
    return {.create_backend = [=](CpuDevice& host) {
      return std::make_unique<FaultyBackend>(*CreateCpuBackend(host), right, wrong);
    }};
  }

  FaultyBackend(std::unique_ptr<Backend> real, ir::Opcode right, ir::Opcode wrong)
      : real_(std::move(real)), right_(right), wrong_(wrong) {}

  const Target& target() const override { return real_->target(); }
  Device& device() const override { return real_->device(); }
  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    return real_->Compile(kernel, dump);
  }
  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    return real_->Load(code);
  }
  // The fault goes in here, so that it reaches no cache.
  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode code) const override {
    for (size_t i = 0; i < code.size(); ++i) {
      Kernel kernel = program.kernels[i];
      for (KernelNode& node : kernel.nodes) {
        if (node.opcode == right_) node.opcode = wrong_;
      }
      if (KernelText(kernel) != KernelText(program.kernels[i]))
        code[i] = *Load(*Compile(kernel, {}));
    }
    return real_->MakeRunner(program, std::move(code));
  }

 private:
  std::unique_ptr<Backend> real_;
  ir::Opcode right_;
  ir::Opcode wrong_;
};

SessionOptions SineForCosine() {
  return FaultyBackend::Options(ir::Opcode::kCos, ir::Opcode::kSin);
}

// Twelve layers, of which the eighth alone takes a cosine.
std::string Layers() {
  std::string graph = R"(
      a0 = Placeholder() {dtype: f32}
      w = Const() {value: f32[3,3](0.5, -0.3, 0.2, 0.9, 0.1, -0.7, -0.4, 0.8, 0.6)})";
  for (int i = 1; i <= 12; ++i) {
    absl::StrAppend(&graph, "\np", i, " = MatMul(a", i - 1, ", w)\na", i, " = ",
                    i == 8 ? "Cos" : "Tanh", "(p", i, ")");
  }
  return graph;
}

constexpr const char* kTraining = R"(
    x = Placeholder() {dtype: f32}
    v = VarHandleOp() {dtype: f32, shape: shape[3], shared_name: 'v'}
    read = ReadVariableOp(v) {dtype: f32}
    product = Mul(read, x)
    slope = Cos(product)
    rate = Const() {value: f32[](0.00001)}
    step = Mul(slope, rate)
    train = AssignSubVariableOp(v, step) {dtype: f32})";

void RunChecked(TestSession& session, const NamedTensors& feeds, CallSpec spec,
                LaunchChecker& checker) {
  std::vector<const Tensor*> inputs;
  for (const auto& [name, value] : feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(&value);
  }
  ASSERT_OK_AND_ASSIGN(const Call* call, session->Prepare(spec));
  std::vector<Tensor> outputs(spec.fetches.size());
  const RunContext context{.observer = &checker};
  ASSERT_OK(call->Run(inputs, outputs, &context));
}

NamedTensors Rows() { return {{"a0", TensorFromText("f32[2,3](1, 2, 3, -1, 0.5, 2)")}}; }

TEST(LaunchCheckerTest, ASoundCompilerAgreesAndVariablesAreUpdatedOnce) {
  TestSession session(kTraining);
  session.Assign("v", "f32[3](0)");
  LaunchChecker checker(std::nullopt);
  RunChecked(session, {{"x", TensorFromText("f32[3](1)")}},
             {.fetches = {"slope"}, .targets = {"train"}}, checker);
  EXPECT_EQ(CheckText(checker.result()), "compiled and uncompiled agree: 1 launches, 2 tensors\n");
  EXPECT_THAT(session.Read("v"), testing::Each(-0.00001F));
}

TEST(NarrowingTest, FindsAFaultPlantedInOneKernelAndWritesAGraphThatShowsIt) {
  const ScratchDirectory scratch;
  TestSession session(Layers(), "", SineForCosine());
  LaunchChecker checker(std::nullopt);
  RunChecked(session, Rows(), {.fetches = {"a12"}}, checker);
  ASSERT_OK(NarrowDifference(checker, SineForCosine(), scratch.Path("small")));

  ASSERT_TRUE(checker.result().difference);
  const Difference& found = *checker.result().difference;
  EXPECT_EQ(found.cluster, "cluster_0");
  EXPECT_EQ(found.tensor, "result 'a12:0'");
  EXPECT_EQ(found.node, "a8");
  EXPECT_EQ(found.reproducer_nodes, 2);
  EXPECT_THAT(CheckText(checker.result()), HasSubstr("--fetch=a8:0"));

  ASSERT_OK_AND_ASSIGN(const NamedTensors feeds, ReadNpz(scratch.Path("small.npz")));
  for (const bool faulty : {true, false}) {
    TestSession small(*LoadModel(scratch.Path("small.pb")), "",
                      faulty ? SineForCosine() : SessionOptions());
    LaunchChecker again(std::nullopt);
    RunChecked(small, feeds, {.fetches = {"a8:0"}}, again);
    EXPECT_EQ(again.result().difference.has_value(), faulty);
  }
}

TEST(NarrowingTest, NamesTheFirstOfSeveralClusters) {
  TestSession session(Layers(), "--cluster_exclude_ops=MatMul", SineForCosine());
  LaunchChecker checker(std::nullopt);
  RunChecked(session, Rows(), {.fetches = {"a12"}}, checker);
  ASSERT_TRUE(checker.result().difference);
  EXPECT_EQ(checker.result().difference->cluster, "cluster_7");
  EXPECT_EQ(checker.result().launches, 8);
}

TEST(NarrowingTest, FindsAFaultInAnUpdateFarSmallerThanItsVariable) {
  TestSession session(kTraining, "", SineForCosine());
  session.Assign("v", "f32[3](1, 2, 3)");
  LaunchChecker checker(std::nullopt);
  RunChecked(session, {{"x", TensorFromText("f32[3](3)")}}, {.targets = {"train"}}, checker);
  ASSERT_OK(NarrowDifference(checker, SineForCosine(), ""));
  ASSERT_TRUE(checker.result().difference);
  EXPECT_EQ(checker.result().difference->tensor, "variable 'v'");
  EXPECT_EQ(checker.result().difference->node, "slope");
}

TEST(LaunchCheckerTest, RoundingThatCancellationAmplifiesIsNoFaultUnlessAToleranceIsGiven) {
  // An FMA leaves the product's rounding error, where the uncompiled run leaves zero.
  constexpr const char* kCancels = R"(
      x = Placeholder() {dtype: f32}
      rounded = Placeholder() {dtype: f32}
      y = Placeholder() {dtype: f32}
      product = Mul(x, y)
      rest = Sub(product, rounded))";
  const NamedTensors feeds = {{"x", Tensor::Scalar(1.1F)},
                              {"y", Tensor::Scalar(1.3F)},
                              {"rounded", Tensor::Scalar(1.1F * 1.3F)}};
  TestSession session(kCancels);
  if (session.Fetch("rest", feeds)[0] == 0) GTEST_SKIP() << "this CPU has no FMA";
  LaunchChecker lenient(std::nullopt);
  RunChecked(session, feeds, {.fetches = {"rest"}}, lenient);
  EXPECT_FALSE(lenient.result().difference);
  EXPECT_EQ(lenient.result().tensors_within_noise, 1);
  LaunchChecker strict(1e-4);
  RunChecked(session, feeds, {.fetches = {"rest"}}, strict);
  EXPECT_TRUE(strict.result().difference);
}

TEST(ComparisonTest, SpecialValuesAndLargeIntegersMustMatch) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Tensor special = Tensor::Of<float>({3}, {NAN, kInfinity, 1});
  EXPECT_EQ(Compare(Tensor::Of<float>({3}, {-NAN, kInfinity, 1.05F}), special, 0.1), std::nullopt);
  EXPECT_THAT(Compare(Tensor::Of<float>({3}, {0, kInfinity, 1}), special, 1e9),
              Optional(HasSubstr("[0] is 0 compiled")));
  EXPECT_TRUE(Compare(Tensor::Of<float>({3}, {NAN, -kInfinity, 1}), special, 1e9));
  EXPECT_THAT(Compare(special.Reshaped({1, 3}), special, 1),
              Optional(HasSubstr("float32[1,3] compiled")));
  constexpr int64_t kLarge = int64_t{1} << 60;
  EXPECT_TRUE(Compare(Tensor::Scalar(kLarge), Tensor::Scalar(kLarge + 1), 0));
}

}  // namespace
}  // namespace frit
