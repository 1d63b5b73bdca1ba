#include <gmock/gmock.h>

#include <frit/frit.hpp>
#include <thread>

#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Property;

constexpr const char* kRegression = FRIT_SOURCE_DIR "/examples/models/regression";

// y = -Scale(-x), with an op that only the tests define.
constexpr const char* kScaleGraph = R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
    node { name: "a" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "b" op: "Scale" input: "a" attr { key: "T" value { type: DT_FLOAT } }
           attr { key: "factor" value { f: 3 } } }
    node { name: "y" op: "Neg" input: "b" attr { key: "T" value { type: DT_FLOAT } } })";

auto ThrowsError(FritCode code, const std::string& text) {
  return testing::Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(text))));
}

std::vector<float> Values(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

Session WithScale(std::function<void(OpContext&)> compute, const std::string& input = "x: T") {
  const ScratchDirectory scratch;
  return Session(scratch.Write("graph.pbtxt", kScaleGraph),
                 {.host_ops = {{"Scale", {input}, {"y: T"}, std::move(compute)}}});
}

Tensor RunScale(const Session& session, const RunOptions& options = {}) {
  return session.Run({{"x", Tensor::Of<float>({2}, {1, 2})}}, {.fetches = {"y"}}, options).at("y");
}

Tensors Examples() {
  return {{"x", Tensor::Of<float>({1, 3}, {1, 2, 3})}, {"y", Tensor::Of<float>({1}, {10})}};
}

TEST(TensorTest, ChangingOneNeverChangesAnother) {
  std::vector<float> memory = {1, 2};
  const Tensor view = Tensor::View({2}, memory);
  Tensor first = view;
  first.mutable_values<float>()[0] = 5;
  Tensor second = first;
  EXPECT_EQ(second.bytes().data(), first.bytes().data());
  second.mutable_values<float>()[1] = 6;
  EXPECT_THAT(memory, ElementsAre(1, 2));
  EXPECT_THAT(Values(first), ElementsAre(5, 2));
  EXPECT_THAT(Values(second), ElementsAre(5, 6));
}

TEST(TensorTest, MisuseThrows) {
  EXPECT_THAT([] { Tensor::Scalar(1.0F).values<int32_t>(); },
              ThrowsError(FRIT_INVALID_ARGUMENT, "float32, not int32"));
  EXPECT_THAT([] { Tensor::Of<float>({3}, {1}); },
              ThrowsError(FRIT_INVALID_ARGUMENT, "3 elements"));
  EXPECT_THAT([] { Tensor::OfStrings({1}, {"a"}).string(1); }, ThrowsError(FRIT_OUT_OF_RANGE, "1"));
}

TEST(TensorTest, RoundTripsThroughNpz) {
  const ScratchDirectory scratch;
  WriteNpz(scratch.Path("a.npz"), {{"flags", Tensor::Of<bool>({2}, {false, true})},
                                   {"words", Tensor::OfStrings({2}, {"frit", ""})}});
  const Tensors read = ReadNpz(scratch.Path("a.npz"));
  EXPECT_TRUE(read.at("flags").values<bool>()[1]);
  EXPECT_EQ(read.at("words").string(0), "frit");
}

TEST(SessionTest, DescribesItself) {
  const Session session(kRegression);
  const TensorInfo x = session.signatures().at("train").inputs.at(0);
  EXPECT_EQ(x.key, "x");
  EXPECT_EQ(x.dtype, DType::kFloat32);
  EXPECT_EQ(x.shape, (Shape{-1, 3}));
  EXPECT_EQ(session.variables().size(), 3);

  const Call train = session.Prepare({.signature = "train", .feeds = {"x", "y"}});
  ASSERT_EQ(train.clusters().size(), 1);
  EXPECT_EQ(train.clusters()[0].variables, 3);
  EXPECT_THAT(train.refusals(), testing::Contains(testing::Field(&Refusal::op, "VarHandleOp")));
}

TEST(SessionTest, VariablesAreIndependentOfTheCallersTensors) {
  const Session session(kRegression);
  Tensor weights(DType::kFloat32, {3});
  const std::span<float> memory = weights.mutable_values<float>();
  session.SetVariable("weights", weights);
  memory[0] = 9;
  Tensor snapshot = session.GetVariable("weights");
  snapshot.mutable_values<float>()[1] = 9;
  EXPECT_THAT(Values(session.GetVariable("weights")), ElementsAre(0, 0, 0));
}

TEST(SessionTest, AFeedThatIsFetchedIsCopied) {
  std::vector<float> memory = {1, 2};
  const Tensors outputs =
      WithScale([](OpContext&) {}).Run({{"x", Tensor::View({2}, memory)}}, {.fetches = {"x"}});
  memory[0] = 9;
  EXPECT_THAT(Values(outputs.at("x")), ElementsAre(1, 2));
}

TEST(SessionTest, SavesAndRestoresThroughTheModelsSaver) {
  const ScratchDirectory scratch;
  const Session trained(kRegression);
  trained.Run(Examples(), {.signature = "train"});
  trained.Save(scratch.Path("new/checkpoint"));
  const Session fresh(kRegression);
  fresh.Restore(scratch.Path("new/checkpoint"));
  EXPECT_THAT(Values(fresh.GetVariable("weights")), ElementsAre(1, 2, 3));
  EXPECT_THAT([&] { fresh.Restore(scratch.Path("absent")); },
              ThrowsError(FRIT_NOT_FOUND, "absent"));
}

TEST(SessionTest, CountsPerSessionAndPerProcess) {
  const double before = ProcessStats().at("launches");
  for (int i = 0; i < 2; ++i) {
    const Session session(kRegression);
    session.Run(Examples(), {.signature = "train"});
    EXPECT_EQ(session.stats().at("launches"), 1);
  }
  EXPECT_EQ(ProcessStats().at("launches"), before + 2);
}

TEST(HostOpTest, RunsBetweenClusters) {
  const Session session = WithScale([](OpContext& op) {
    Tensor y = op.input(0);
    for (float& value : y.mutable_values<float>()) value *= op.attr("factor").scalar<float>();
    op.set_output(0, y);
  });
  std::vector<std::string> ops;
  const auto record = [&](const char*, const char* op, double) { ops.emplace_back(op); };
  EXPECT_THAT(Values(RunScale(session, {.on_node = record})), ElementsAre(3, 6));
  EXPECT_THAT(ops, ElementsAre("_FritLaunch", "Scale", "_FritLaunch"));
}

TEST(HostOpTest, ItsMistakesAreErrorsThatNameTheNode) {
  const auto run = [](void (*compute)(OpContext&)) {
    return [=] { RunScale(WithScale(compute)); };
  };
  EXPECT_THAT(run([](OpContext&) { throw Error(FRIT_ABORTED, "no"); }),
              ThrowsError(FRIT_ABORTED, "'b'"));
  EXPECT_THAT(run([](OpContext&) {}),
              ThrowsError(FRIT_FAILED_PRECONDITION, "did not set its output 0"));
  EXPECT_THAT(run([](OpContext& op) { op.set_output(0, Tensor::Scalar(1)); }),
              ThrowsError(FRIT_INVALID_ARGUMENT, "must be float32"));
  EXPECT_THAT(run([](OpContext& op) { op.attr("absent"); }), ThrowsError(FRIT_NOT_FOUND, "absent"));
}

TEST(HostOpTest, BadDescriptionsAreRefused) {
  for (const char* input : {"x", "x: ", "x: a: b", "x: T * T", "x: list(", ": T"}) {
    EXPECT_THAT([&] { WithScale([](OpContext&) {}, input); },
                ThrowsError(FRIT_INVALID_ARGUMENT, input));
  }
  EXPECT_THAT([] { Session(kRegression, {.host_ops = {{.name = "Neg"}}}); },
              ThrowsError(FRIT_ALREADY_EXISTS, "Neg"));
}

TEST(RunOptionsTest, RunsStopWhenCancelledOrLate) {
  std::atomic<bool> waiting = false;
  const Session session = WithScale([&](OpContext& op) {
    for (waiting = true;; std::this_thread::yield()) op.ThrowIfCancelled();
  });
  const Cancellation cancellation;
  const std::jthread canceller([&] {
    while (!waiting) std::this_thread::yield();
    cancellation.Cancel();
  });
  EXPECT_THAT([&] { RunScale(session, {.cancellation = cancellation}); },
              ThrowsError(FRIT_CANCELLED, "cancelled"));
  EXPECT_THAT([&] { RunScale(session, {.timeout = std::chrono::milliseconds(5)}); },
              ThrowsError(FRIT_DEADLINE_EXCEEDED, "deadline"));
}

}  // namespace
}  // namespace frit
