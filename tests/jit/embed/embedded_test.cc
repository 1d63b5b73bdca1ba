#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "jit/embed/embedded_launch.h"
#include "jit/embed/embedded_rewrite.h"
#include "jit/embed/fallback_graph.h"
#include "jit/embed/graph_contract.h"
#include "runtime/formats/graph_def.h"
#include "runtime/formats/node_def.h"
#include "tests/support/jit/test_session.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Kind = EmbeddedInput::Kind;

// A graph, rewritten for another executor, and its first launch.
class Embedding {
 public:
  explicit Embedding(absl::string_view text, const EmbeddedRewriteOptions& options = {},
                     absl::string_view flags = "") {
    Flags parsed;
    for (const absl::string_view flag : absl::StrSplit(flags, ' ', absl::SkipEmpty())) {
      EXPECT_TRUE(ApplyFlag(flag, parsed).ok());
    }
    engine = Engine::Create(parsed).value();
    const Graph graph = ResolvedGraphFromText(text, EmbeddedOps());
    rewritten =
        RewriteEmbedded(*engine, *SerializeGraphDef(graph, Encoding::kBinary), options).value();
    if (!rewritten) return;
    lines = NodeLines(ParseGraphDef(rewritten->graph_def, Encoding::kBinary).value());
    launch = MakeLaunch();
  }

  Node LaunchNode() const {
    return ParseNodeDef(ExtractNodeDefs(rewritten->graph_def, kLaunchOp).value()[0]).value();
  }
  std::unique_ptr<EmbeddedLaunch> MakeLaunch() const {
    return std::make_unique<EmbeddedLaunch>(SharedCluster::Create(engine, LaunchNode()).value());
  }

  std::vector<Kind> Kinds() const {
    std::vector<Kind> kinds(launch->embedded().inputs.size());
    for (size_t i = 0; i < kinds.size(); ++i) kinds[i] = launch->embedded().inputs[i].kind;
    return kinds;
  }

  // Each output's elements, or nothing if the launch declines.
  std::optional<std::vector<std::vector<double>>> Run(const std::vector<CallerArray>& inputs) {
    const Retainer retainer{[](void* count, size_t /*input*/) {
                              ++*static_cast<int*>(count);
                              return count;
                            },
                            [](void* count) { --*static_cast<int*>(count); }, &retained};
    EXPECT_TRUE(launch->CheckInputs(inputs).ok());
    std::vector<Tensor> outputs(launch->num_outputs());
    if (!launch->Run(inputs, retainer, outputs).value()) return std::nullopt;
    std::vector<std::vector<double>> elements(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) elements[i] = Elements(outputs[i]);
    return elements;
  }

  int retained = 0;
  std::shared_ptr<Engine> engine;
  std::optional<EmbeddedGraph> rewritten;
  std::vector<std::string> lines;
  std::unique_ptr<EmbeddedLaunch> launch;
};

CallerArray Lend(Tensor& tensor, bool stable = false) {
  return {tensor.dtype(), tensor.shape(), tensor.mutable_data(), stable};
}

constexpr const char* kDense = R"(
    x = _Arg() {T: f32}
    w = _Arg() {T: resource}
    read = ReadVariableOp(w) {dtype: f32}
    product = MatMul(x, read)
    y = _Retval(product))";

constexpr const char* kTwoUpdates = R"(
    x = _Arg() {T: f32}
    a = _Arg() {T: resource}
    b = _Arg() {T: resource}
    checked = CheckNumerics(x) {message: 'bad'}
    first = AssignAddVariableOp(a, checked) {dtype: f32}
    old = ReadVariableOp(b, ^first) {dtype: f32}
    twice = AddV2(old, old)
    second = AssignVariableOp(b, twice) {dtype: f32, validate_shape: true}
    y = _Retval(old))";

TEST(EmbeddedRewriteTest, AVariableThatIsOnlyReadArrivesAsAWeight) {
  const Embedding dense(kDense);
  EXPECT_THAT(dense.Kinds(), ElementsAre(Kind::kValue, Kind::kWeight));
  EXPECT_THAT(dense.lines, Contains("read = ReadVariableOp(w)"));
  EXPECT_FALSE(RewriteEmbedded(*dense.engine, dense.rewritten->graph_def, {}).value());
}

TEST(EmbeddedRewriteTest, AReadStillWaitsForWhatCameBeforeIt) {
  const Embedding graph(R"(
      x = _Arg() {T: f32}
      w = _Arg() {T: resource}
      create = AssignVariableOp(w, x) {dtype: f32, validate_shape: true}
      read = ReadVariableOp(w, ^create) {dtype: f32}
      square = Square(read)
      y = _Retval(square))");
  EXPECT_THAT(graph.Kinds(), ElementsAre(Kind::kValue));
  EXPECT_THAT(graph.lines, Contains("create = AssignVariableOp(w, x)"));
  EXPECT_THAT(graph.lines, Contains(ContainsRegex("ready = NoOp.\\^create")));
  EXPECT_THAT(graph.lines, Contains(ContainsRegex("read = ReadVariableOp.w, .*ready")));
}

TEST(EmbeddedRewriteTest, WrittenVariablesAreGuardedAndPreservedNamesRemain) {
  const Embedding graph(kTwoUpdates, {.preserved = {"first", "second"}});
  EXPECT_THAT(graph.Kinds(), ElementsAre(Kind::kValue, Kind::kVariable, Kind::kVariable));
  EXPECT_THAT(graph.lines, Contains(HasSubstr("VarIsInitializedOp")).Times(2));
  EXPECT_THAT(graph.lines, Contains(HasSubstr("second = NoOp(^cluster_0")));
}

TEST(EmbeddedRewriteTest, APreservedFirstReadTakesTheGuardsPlace) {
  const std::string doubling = R"(
      a = _Arg() {T: resource}
      old = ReadVariableOp(a) {dtype: f32}
      twice = AddV2(old, old)
      update = AssignVariableOp(a, twice) {dtype: f32, validate_shape: true}
      y = _Retval(twice))";
  const auto guards = [](const std::string& text, std::vector<std::string> preserved) {
    return Embedding(text, {.preserved = std::move(preserved)})
        .LaunchNode()
        .attr<int64_t>("Nguards");
  };
  EXPECT_THAT(Embedding(doubling, {.preserved = {"old"}}).lines,
              Contains(ContainsRegex("_FritLaunch.a, \\^old")));
  EXPECT_EQ(guards(doubling, {"old"}), 0);
  EXPECT_EQ(guards(doubling, {}), 1);
  EXPECT_EQ(guards(kTwoUpdates, {"old"}), 2);
  EXPECT_EQ(guards(doubling + R"(
      ids = _Arg() {T: i32}
      rows = ResourceGather(a, ids) {dtype: f32}
      z = _Retval(rows))",
                   {"old"}),
            1);
}

TEST(EmbeddedRewriteTest, WithValuesOnlyNoLaunchTakesAHandle) {
  const Embedding graph(kTwoUpdates, {.values_only = true});
  EXPECT_THAT(graph.lines, Contains(HasSubstr("first = AssignAddVariableOp")));
  EXPECT_THAT(graph.lines, Contains(HasSubstr("second = AssignVariableOp")));
  EXPECT_THAT(graph.lines, Each(Not(HasSubstr("VarIsInitializedOp"))));
}

TEST(EmbeddedRewriteTest, AGatherNeverBecomesARead) {
  const std::string lookup = R"(
      ids = _Arg() {T: i32}
      table = _Arg() {T: resource}
      rows = ResourceGather(table, ids) {dtype: f32}
      square = Square(rows)
      y = _Retval(square))";
  EXPECT_THAT(Embedding(lookup).Kinds(), ElementsAre(Kind::kValue, Kind::kGathered));
  const Embedding training(lookup + "\nadd = ResourceScatterAdd(table, ids, square) {dtype: f32}");
  EXPECT_THAT(training.lines, Contains("rows = ResourceGather(table, ids)"));
  EXPECT_THAT(training.lines, Each(Not(HasSubstr("ReadVariableOp"))));
}

TEST(EmbeddedRewriteTest, SparseOpsClusterIfTheVariableIsUsedInFullAnyway) {
  const Embedding graph(R"(
      ids = _Arg() {T: i32}
      table = _Arg() {T: resource}
      rows = ResourceGather(table, ids) {dtype: f32}
      add = ResourceScatterAdd(table, ids, rows) {dtype: f32}
      all = ReadVariableOp(table, ^add) {dtype: f32}
      square = Square(all)
      y = _Retval(square))");
  EXPECT_THAT(graph.Kinds(), ElementsAre(Kind::kValue, Kind::kVariable));
  EXPECT_THAT(graph.lines, Each(Not(ContainsRegex("Resource(Gather|Scatter)"))));
}

TEST(EmbeddedRewriteTest, WhatLiesBehindAFeedStaysOutAndEachPruningGetsItsOwnName) {
  const char* text = R"(
      x = Placeholder() {dtype: f32}
      k = Const() {value: f32[](2)}
      behind = Exp(x)
      middle = Sin(behind)
      y = Mul(middle, k))";
  const Embedding fed(text, {.fetches = {"y"}, .preserved = {"y", "middle", "k"}});
  EXPECT_THAT(fed.lines, Contains("behind = Exp(x)"));
  EXPECT_THAT(fed.Kinds(), ElementsAre(Kind::kValue, Kind::kValue));
  const Embedding whole(text, {.fetches = {"y"}, .preserved = {"y", "x"}});
  EXPECT_THAT(whole.lines, Not(Contains("behind = Exp(x)")));
  EXPECT_NE(fed.LaunchNode().name, whole.LaunchNode().name);
  EXPECT_FALSE(Embedding(text, {.placed_only = true}).rewritten);
}

TEST(EmbeddedLaunchTest, UpdatesVariablesWhereTheyAreAlsoUnderTwoHandles) {
  Embedding graph(kTwoUpdates);
  Tensor x = TensorFromText("f32[2](1, 2)");
  Tensor a = TensorFromText("f32[2](10)");
  Tensor b = TensorFromText("f32[2](100)");
  EXPECT_THAT(*graph.Run({Lend(x), Lend(a), Lend(b)}), ElementsAre(ElementsAre(100, 100)));
  EXPECT_THAT(Elements(a), ElementsAre(11, 12));
  EXPECT_THAT(Elements(b), ElementsAre(200, 200));
  EXPECT_THAT(*graph.Run({Lend(x), Lend(a), Lend(a)}), ElementsAre(ElementsAre(12, 14)));
  EXPECT_THAT(Elements(a), ElementsAre(24, 28));

  Tensor bad = TensorFromText("f32[2](1, nan)");
  EXPECT_FALSE(graph.Run({Lend(bad), Lend(a), Lend(b)}));
  EXPECT_THAT(Elements(a), ElementsAre(24, 28));
  EXPECT_EQ(graph.engine->stats().Get(Counter::kFallbackRuns), 1);
}

TEST(EmbeddedLaunchTest, HoldsAStableInputOnceForAllLaunchesUntilItKeepsChanging) {
  Embedding dense(kDense);
  Tensor x = TensorFromText("f32[9,20](1)");
  std::vector<Tensor> weights(8);
  for (int i = 0; i < 8; ++i) weights[i] = TensorFromText(absl::StrCat("f32[20,33](", i, ")"));

  EXPECT_THAT(dense.Run({Lend(x), Lend(weights[1], true)})->at(0), Each(20));
  std::unique_ptr<EmbeddedLaunch> first = std::exchange(dense.launch, dense.MakeLaunch());
  EXPECT_THAT(dense.Run({Lend(x), Lend(weights[1], true)})->at(0), Each(20));
  EXPECT_EQ(dense.retained, 1);
  first.reset();

  for (int i = 0; i < 8; ++i) {
    EXPECT_THAT(dense.Run({Lend(x), Lend(weights[i], true)})->at(0), Each(20 * i));
  }
  // Having let go, it must not take the same address for the same contents.
  for (int i = 0; i < 100; ++i) {
    std::ranges::fill(weights[7].mutable_elements<float>(), static_cast<float>(i));
    EXPECT_THAT(dense.Run({Lend(x), Lend(weights[7], true)})->at(0), Each(20 * i));
  }
  dense.launch.reset();
  EXPECT_EQ(dense.retained, 0);
}

TEST(EmbeddedLaunchTest, SeesAWriteToMemoryThatMayBeOverwritten) {
  Embedding dense(kDense);
  Tensor x = TensorFromText("f32[9,20](1)");
  Tensor weights = TensorFromText("f32[20,33](1)");
  CallerArray lent = Lend(weights, true);
  lent.may_be_overwritten = true;
  for (const float value : {1.0F, 1.0F, 2.0F}) {
    std::ranges::fill(weights.mutable_elements<float>(), value);
    EXPECT_THAT(dense.Run({Lend(x), lent})->at(0), Each(20 * value));
  }
}

TEST(EmbeddedLaunchTest, APlanForAnotherShapeKeepsNoOldWeights) {
  Embedding dense(kDense);
  std::vector<Tensor> weights = {TensorFromText("f32[20,33](1)"), TensorFromText("f32[20,33](2)")};
  for (int i = 0; i < 2; ++i) {
    Tensor x = TensorFromText(absl::StrCat("f32[", 9 + i, ",20](1)"));
    EXPECT_THAT(dense.Run({Lend(x), Lend(weights[i], true)})->at(0), Each(20 + (20 * i)));
    EXPECT_EQ(dense.retained, 1);
  }
}

TEST(GraphContractTest, RefusesARewriteThatLosesAnOutputADeviceOrAName) {
  const auto placed = [](absl::string_view text) {
    Graph graph = ResolvedGraphFromText(absl::StrCat("x = Placeholder() {dtype: f32}\n", text),
                                        EmbeddedOps());
    for (Node* node : graph.nodes()) node->device = "/job:localhost/device:CPU:0";
    return graph;
  };
  const char* original = "y = Merge(x, x)";
  const GraphContract contract(placed(original), {"x"}, {"y"}, {});
  EXPECT_OK(contract.Check(placed(original)));
  constexpr auto kInternal = absl::StatusCode::kInternal;
  EXPECT_THAT(contract.Check(placed("y = Identity(x)")), FailsWith(kInternal, "turned a Merge"));
  EXPECT_THAT(contract.Check(placed("z = Merge(x, x)")), FailsWith(kInternal, "lost node 'y'"));
  Graph stray = placed(original);
  stray.AddNode("z", "Identity", {{stray.FindNode("x"), 0}});
  EXPECT_THAT(contract.Check(stray), FailsWith(kInternal, "without a device"));
}

TEST(EmbeddedLaunchTest, DeclinesAShapeThatLazyCompilationHasSeenOnlyOnce) {
  Embedding dense(kDense, {}, "--compile=lazy");
  Tensor w = TensorFromText("f32[2,1](3)");
  Tensor first = TensorFromText("f32[1,2](1)");
  Tensor second = TensorFromText("f32[3,2](1)");
  EXPECT_TRUE(dense.Run({Lend(first), Lend(w)}));
  EXPECT_FALSE(dense.Run({Lend(second), Lend(w)}));
  EXPECT_TRUE(dense.Run({Lend(second), Lend(w)}));
}

TEST(EmbeddedLaunchTest, RefusesANodeWhoseAttributesDisagree) {
  const Embedding graph(kTwoUpdates);
  const auto create_with = [&](const char* attr, AttrValue value) {
    Node node = graph.LaunchNode();
    node.attrs[attr] = std::move(value);
    return SharedCluster::Create(graph.engine, std::move(node)).status().ToString();
  };
  using Numbers = std::vector<int64_t>;
  EXPECT_THAT(create_with("kinds", Numbers{0, 2}), HasSubstr("do not describe each"));
  EXPECT_THAT(create_with("kinds", Numbers{0, 2, 9}), HasSubstr("input 2 is not what"));
  EXPECT_THAT(create_with("kinds", Numbers{0, 2, 3}), HasSubstr("it writes input 2"));
  EXPECT_THAT(create_with("body", std::string("?")), HasSubstr("frit-cluster 1"));
}

TEST(FallbackGraphTest, ComputesByValueWhatTheLaunchDoesInPlace) {
  const Embedding graph(kTwoUpdates);
  Graph fallback = MakeFallbackGraph(graph.launch->embedded(), std::vector{-1, -1, 1}).value();
  TestSession session(Model{std::move(fallback)}, "--auto_jit=off");
  const Tensor variable = TensorFromText("f32[2](10)");
  const NamedTensors feeds = {{"frit/argument_0", TensorFromText("f32[2](1, 2)")},
                              {"frit/argument_1", variable},
                              {"frit/argument_2", variable}};
  EXPECT_THAT(Elements(session.Run(feeds, {"frit/result_0"}, {"frit/body"}).value()[0]),
              ElementsAre(11, 12));
  const auto finals = session.Run({}, {"frit/final_1", "frit/final_2"}, {"frit/finish"}).value();
  EXPECT_THAT(Elements(finals[0]), ElementsAre(22, 24));
  EXPECT_THAT(Elements(finals[1]), ElementsAre(22, 24));
}

}  // namespace
}  // namespace frit
