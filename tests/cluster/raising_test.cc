#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "cluster/launch_node.h"
#include "runtime/functions/function_library.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A loop of the frame `$0`, whose one variable starts as `$1`. `$2` is the op of its body.
std::string Loop(const char* frame, const char* start, const char* op = "Neg") {
  return absl::Substitute(R"(
    $0_enter = Enter($1) {frame_name: '$0'}
    $0_merge = Merge($0_enter, $0_next) {T: f32}
    $0_test = Less($0_merge, $0_merge)
    $0_cond = LoopCond($0_test)
    $0_switch = Switch($0_merge, $0_cond)
    $0_body = $2($0_switch:1)
    $0_next = NextIteration($0_body)
    $0 = Exit($0_switch:0)
  )",
                          frame, start, op);
}

class RaisingTest : public testing::Test, protected ClusterRunner {
 protected:
  using ClusterRunner::Run;
  static std::string WithArguments(absl::string_view nodes) {
    return absl::StrCat("x = _Arg() {T: f32}\n p = _Arg() {T: bool}\n q = _Arg() {T: bool}\n",
                        nodes);
  }
  std::vector<std::string> Mark(absl::string_view nodes) { return Clusters(WithArguments(nodes)); }

  std::vector<std::string> NodesOf(absl::string_view op) const {
    std::vector<std::string> names;
    for (const Node* node : graph.nodes()) {
      if (node->op == op) names.push_back(node->name);
    }
    return names;
  }
};

TEST_F(RaisingTest, ALoopJoinsItsSurroundingsUnderItsOwnNames) {
  options.foreign_executor = true;
  EXPECT_THAT(Mark("a = Neg(x)" + Loop("f", "a") + "b = Neg(f)\n r = _Retval(b)"),
              ElementsAre("a b f f_body f_cond f_enter f_merge f_next f_switch f_test"));
  EXPECT_EQ(report.nodes, 14);
  EXPECT_THAT(NodeLines(graph),
              ElementsAre("x = _Arg()", "p = _Arg()", "q = _Arg()", "r = _Retval(cluster_0)",
                          "cluster_0 = _FritLaunch(x)"));
  EXPECT_EQ(graph.library, GraphFromText("").library);
  ASSERT_OK_AND_ASSIGN(const Cluster cluster,
                       DecodeLaunch(*graph.FindNode("cluster_0"), registry()));
  EXPECT_EQ(cluster.body.library->functions().size(), 2);
}

TEST_F(RaisingTest, WhatWouldNotClusterStaysExactlyAsItWas) {
  const std::string text = WithArguments(Loop("f", "x", "Abs"));
  for (const ClusterOptions& narrowed : {ClusterOptions{.excluded_ops = {"Abs", "Less"}},
                                         ClusterOptions{.keep = {"f_body", "f_test"}}}) {
    options = narrowed;
    EXPECT_THAT(Clusters(text), IsEmpty());
    EXPECT_EQ(NodeLines(graph), NodeLines(GraphFromText(text)));
  }
  EXPECT_THAT(RefusalOf("f_cond"), HasSubstr("it holds node 'f_test'"));
}

TEST_F(RaisingTest, AnInnerLoopClustersInsideOneThatCannot) {
  ASSERT_OK(Rewrite(WithArguments(Loop("f", "x", "Host") + Loop("g", "f_body"))));
  EXPECT_THAT(NodesOf("LoopCond"), ElementsAre("f_cond"));
  EXPECT_THAT(RefusalOf("f_cond"), HasSubstr("node 'f_body' (Host)"));
}

TEST_F(RaisingTest, ConditionalsInARowMayShareTheirPivots) {
  EXPECT_THAT(Mark(R"(
    pivots = Switch(p, p)
    t = Identity(pivots:1)
    one = Const(^t) {value: f32[](1)}
    s1 = Switch(x, p)
    a = AddV2(s1:1, one)
    m1 = Merge(s1:0, a)
    s2 = Switch(m1, p)
    b = Mul(s2:1, one)
    m2 = Merge(b, s2:0))"),
              testing::SizeIs(1));
  EXPECT_THAT(NodesOf("Switch"), IsEmpty());
}

TEST_F(RaisingTest, ALongChainOfIdentitiesInABranchNeedsNoDeepStack) {
  constexpr int kLength = 50'000;
  std::string text = "s = Switch(x, p)\n i0 = Identity(s:1)\n";
  for (int i = 1; i <= kLength; ++i) absl::StrAppend(&text, "i", i, " = Identity(i", i - 1, ")\n");
  absl::StrAppend(&text, "a = Neg(i", kLength, ")\n m = Merge(s:0, a)");
  ASSERT_OK(Rewrite(WithArguments(text)));
  EXPECT_THAT(NodesOf("Switch"), IsEmpty());
}

TEST_F(RaisingTest, AManyWaySwitchBecomesACase) {
  const std::string text = R"(
    n = _Arg() {T: i32}
    s = _SwitchN(n, n) {num_outs: 3}
    a = Neg(s:1)
    b = Square(s:2)
    m = Merge(b, s:0, a)
    r = _Retval(m))";
  EXPECT_THAT(Clusters(text), ElementsAre("a b m s"));
  ASSERT_OK_AND_ASSIGN(const auto executor, Executor::Create(std::move(graph), environment()));
  for (const auto& [fed, expected] :
       {std::pair{"i32[](0)", 0}, {"i32[](1)", -1}, {"i32[](-5)", 25}}) {
    ASSERT_OK_AND_ASSIGN(const auto results, Run(*executor, {fed}));
    EXPECT_EQ(results[0].IntegerAt(0), expected);
  }
}

TEST_F(RaisingTest, AConditionalThatLeaksStays) {
  const char* conditional = "s = Switch(x, p)\n a = Neg(s:1)\n m = Merge(s:0, a)\n";
  for (const char* leak :
       {"r = _Retval(a)", "r = _Retval(m:1)", "h = Host(a)", "t = Switch(x, q)\n b = Mul(a, t:1)",
        "t = Switch(m, p)\n b = Mul(a, t:1)\n n = Merge(t:0, b)"}) {
    ASSERT_OK(Rewrite(WithArguments(absl::StrCat(conditional, leak))));
    EXPECT_THAT(NodesOf("Merge"), testing::Contains("m")) << leak;
  }
}

TEST_F(RaisingTest, ABranchThatAloneReadsAValueThatMayBeDeadStays) {
  ASSERT_OK(Rewrite(
      WithArguments("r = Recv()\n s = Switch(x, p)\n a = Mul(s:1, r)\n m = Merge(s:0, a)")));
  EXPECT_THAT(NodesOf("Merge"), ElementsAre("m"));
}

TEST_F(RaisingTest, AFetchedNodeInALoopKeepsItsName) {
  options.fetches = {"f_body", "f"};
  EXPECT_EQ(Mark(Loop("f", "x")).size(), 1);
  EXPECT_THAT(NodesOf("NoOp"), ElementsAre("f_body"));
  EXPECT_THAT(NodesOf("Identity"), ElementsAre("f"));
}

TEST_F(RaisingTest, APredicateMustStillBeAScalar) {
  ASSERT_OK(Rewrite(
      WithArguments("s = Switch(x, p)\n a = Neg(s:1)\n m = Merge(s:0, a)\n r = _Retval(m)")));
  ASSERT_OK_AND_ASSIGN(const auto executor, Executor::Create(std::move(graph), environment()));
  EXPECT_THAT(Run(*executor, {"f32[](1)", "bool[2](0)", "bool[](0)"}),
              FailsWith(absl::StatusCode::kInvalidArgument, "m/scalar"));
}

}  // namespace
}  // namespace frit
