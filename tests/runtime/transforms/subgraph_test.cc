#include "runtime/transforms/subgraph.h"
#include "runtime/transforms/infer_shapes.h"
#include "tests/runtime/transforms/toy_ops.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::Contains;
using testing::UnorderedElementsAre;

constexpr const char* kGraph = R"(
    x = Placeholder() {dtype: f32, shape: shape[?,3]}
    other = Placeholder() {dtype: i64}
    pair = Pair(x)
    y = Pure(pair:0)
    after = NoOp(^x, ^other)
    optional = PlaceholderWithDefault(y) {dtype: f32, shape: shape?}
    audio = Mystery()
    decoded = Pure(audio)
    second = Enigma(audio)
    call = PartitionedCall(x, other) {f: @first, Tin: [f32, i64], Tout: [f32]}
    func first(a: f32, b: i64) -> (r: f32 = p:y:0) { p = SameShape(a) })";

absl::StatusOr<Subgraph> Extract(const SubgraphRequest& request) {
  return ExtractSubgraph(GraphFromText(kGraph), request, ToyOps());
}

std::vector<std::string> Lines(const SubgraphRequest& request) {
  return NodeLines(Extract(request).value().graph);
}

TEST(SubgraphTest, FeedsBecomeArgumentsEvenIfUnused) {
  ASSERT_OK_AND_ASSIGN(const Subgraph subgraph, Extract({{{"other"}, {"x:0"}}, {"pair:1"}}));
  EXPECT_THAT(NodeLines(subgraph.graph),
              UnorderedElementsAre("other = _Arg()", "x = _Arg()", "pair = Pair(x)",
                                   "pair/_fetch = _Retval(pair:1)"));
  EXPECT_EQ(subgraph.feeds[0].dtype, DType::kInt64);
  EXPECT_EQ(subgraph.feeds[1].shape.ToString(), "[?,3]");
  EXPECT_EQ(subgraph.graph.FindNode("pair/_fetch")->attr<DType>("T"), DType::kInt32);
}

TEST(SubgraphTest, OneOutputMayBeFedWhileAnotherIsComputed) {
  EXPECT_THAT(Lines({{{"x"}, {"pair:0"}}, {"y", "pair:1", "pair:0"}}),
              testing::IsSupersetOf({"y = Pure(pair_1)", "pair/_fetch = _Retval(pair:1)",
                                     "pair/_fetch_1 = _Retval(pair_1)"}));
}

TEST(SubgraphTest, FedPlaceholderHasNoSecondOutput) {
  EXPECT_THAT(Extract({{{"x"}}, {"x:1"}}),
              FailsWith(StatusCode::kInvalidArgument, "no tensor 'x:1'"));
}

TEST(SubgraphTest, FeedingCutsOffUnknownOps) {
  EXPECT_THAT(Lines({{{"audio", DType::kFloat32}}, {"decoded"}}),
              Contains("decoded = Pure(audio)"));
  EXPECT_EQ(Extract({{{"audio"}}, {"decoded"}}).value().feeds[0].dtype, DType::kFloat32);
  EXPECT_THAT(Extract({{{"second"}}, {"second"}}),
              FailsWith(StatusCode::kUnimplemented, "what type"));
}

TEST(SubgraphTest, FedPlaceholderSatisfiesControlEdgesAndTargets) {
  EXPECT_THAT(Lines({{{"x"}, {"other"}}, {}, {"after", "x"}}),
              UnorderedElementsAre("x = _Arg()", "other = _Arg()", "after = NoOp(^x, ^other)"));
}

TEST(SubgraphTest, DefaultIsComputedOnlyWhenNotFed) {
  EXPECT_THAT(Lines({{{"x"}}, {"optional"}}), Contains("optional = Identity(y)"));
  EXPECT_EQ(Lines({{{"optional"}}, {"optional"}}).size(), 2);
}

TEST(SubgraphTest, ArgumentThatACallIgnoresNeedsNoFeed) {
  EXPECT_THAT(
      Lines({{{"x"}}, {"call"}}),
      UnorderedElementsAre("x = _Arg()", "call/p = SameShape(x)", "call/_fetch = _Retval(call/p)"));
}

TEST(SubgraphTest, ListsAllMissingFeedsAndOps) {
  EXPECT_THAT(
      Extract({{}, {}, {"after"}}),
      FailsWith(StatusCode::kInvalidArgument, "'x' (float32 of shape [?,3]), 'other' (int64"));
  EXPECT_THAT(Extract({{}, {"second"}}),
              testing::AllOf(FailsWith(StatusCode::kUnimplemented, "Mystery"),
                             FailsWith(StatusCode::kUnimplemented, "Enigma")));
}

TEST(SubgraphTest, MissingOpsOfBranchesAreListedToo) {
  const Graph graph = GraphFromText(R"(
      c = Mystery()
      choice = If(c) {Tcond: bool, Tin: [], Tout: [], then_branch: @f, else_branch: @f}
      func f() -> (^e) { e = Enigma() })");
  EXPECT_THAT(ExtractSubgraph(graph, {.targets = {"choice"}}, ToyOps()),
              FailsWith(StatusCode::kUnimplemented, "Enigma"));
}

TEST(SubgraphTest, BadNamesAreErrors) {
  EXPECT_THAT(Extract({{{"othr"}}}), FailsWith(StatusCode::kNotFound, "did you mean 'other'"));
  EXPECT_THAT(Extract({{{"x"}, {"x:0"}}}), FailsWith(StatusCode::kInvalidArgument, "fed twice"));
  EXPECT_THAT(Extract({{{"x:1"}}}), FailsWith(StatusCode::kInvalidArgument, "no tensor 'x:1'"));
  EXPECT_THAT(Extract({{{"x"}}, {"pair:2"}}),
              FailsWith(StatusCode::kInvalidArgument, "no tensor 'pair:2'"));
  EXPECT_THAT(Extract({{}, {}, {"nowhere"}}),
              FailsWith(StatusCode::kNotFound, "cannot run 'nowhere'"));
}

TEST(InferShapesTest, DeclaredShapesFlowThroughShapeFunctions) {
  ASSERT_OK_AND_ASSIGN(const Subgraph subgraph, Extract({{{"x"}}, {"call", "y"}}));
  ASSERT_OK_AND_ASSIGN(const StaticValues values, InferShapes(subgraph.graph));
  EXPECT_EQ(values[subgraph.graph.FindNode("call/p")->id][0].shape.ToString(), "[?,3]");
  EXPECT_EQ(values[subgraph.graph.FindNode("y")->id][0].shape.ToString(), "<unknown>");
}

TEST(InferShapesTest, MisfitsAndUnknownOpsGiveUnknownShapes) {
  const Graph graph = ResolvedGraphFromText(R"(
      a = _Arg() {T: f32, _declared_shape: shape[]}  misfit = SameShape(a)
      m = Mystery()  after = SameShape(m))",
                                            ToyOps());
  ASSERT_OK_AND_ASSIGN(const StaticValues values, InferShapes(graph));
  EXPECT_EQ(values[1][0].shape.ToString(), "<unknown>");
  EXPECT_TRUE(values[2].empty());
  EXPECT_EQ(values[3][0].dtype, DType::kFloat32);
}

}  // namespace
}  // namespace frit
