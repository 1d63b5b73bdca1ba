#include "cluster/analysis/deadness.h"

#include "absl/strings/substitute.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;

constexpr absl::string_view kSwitches = R"(
  x = _Arg() {T: f32}
  p = _Arg() {T: bool}
  q = _Arg() {T: bool}
  r = _Arg() {T: bool}
  sp = Switch(x, p)
  sq = Switch(x, q)
  sr = Switch(x, r)
)";

// A loop variable `$0` of the frame `$1`, which starts as `$2` and goes on while `$3`.
std::string LoopVariable(const char* name, const char* frame, const char* start, const char* test) {
  return absl::Substitute(R"(
    $0_enter = Enter($2) {frame_name: '$1'}
    $0 = Merge($0_enter, $0_next) {T: f32}
    $0_test = Less($0, $0)
    $0_switch = Switch($0, $3_test)
    $0_body = Neg($0_switch:1)
    $0_next = NextIteration($0_body)
    $0_exit = Exit($0_switch:0)
  )",
                          name, frame, start, test);
}

class DeadnessTest : public testing::Test, protected ClusterRunner {
 protected:
  // Whether the nodes `a` and `b` are known to run together.
  bool Together(absl::string_view nodes) {
    graph = ResolvedGraphFromText(absl::StrCat(kSwitches, nodes), registry());
    const std::vector<Predicate> live = AnalyzeDeadness(*GraphFacts::Gather(graph, options));
    return live[graph.FindNode("a")->id] == live[graph.FindNode("b")->id];
  }
};

TEST_F(DeadnessTest, GoesByThePredicateAndTheSide) {
  EXPECT_FALSE(Together("a = Neg(sp:0)\n b = Neg(sp:1)"));
  EXPECT_FALSE(Together("a = Neg(sp:1)\n b = Neg(sq:1)"));
  EXPECT_TRUE(Together("i = Identity(p)\n s = Switch(x, i)\n a = Neg(sp:1)\n b = Neg(s:1)"));
}

TEST_F(DeadnessTest, KnowsBooleanAlgebra) {
  EXPECT_TRUE(Together("a = Mul(sp:1, sq:0)\n b = Mul(sq:0, sp:1)"));
  EXPECT_TRUE(Together("a = Merge(sp:0, sp:1)\n b = Neg(x)"));
  EXPECT_TRUE(Together(R"(
    either = Merge(sq:1, sr:1)
    a = Mul(sp:1, either)
    pq = Mul(sp:1, sq:1)
    pr = Mul(sp:1, sr:1)
    b = Merge(pq, pr))"));
  EXPECT_TRUE(Together("both = Mul(sp:1, sq:1)\n a = Merge(both, sp:0, sq:0)\n b = Neg(x)"));
}

TEST_F(DeadnessTest, ControlEdgesCountExceptOnMergeAndTrigger) {
  const std::string branch = "t = Identity(sp:1)\n b = Neg(x)\n";
  EXPECT_FALSE(Together(branch + "a = Neg(x, ^t)"));
  EXPECT_TRUE(Together(branch + "a = Neg(x, ^sp)"));
  EXPECT_TRUE(Together(branch + "a = Merge(x, ^t)"));
  EXPECT_TRUE(Together(branch + "a = ControlTrigger(^t)"));
}

TEST_F(DeadnessTest, ReceivedAndFedValuesAreUnknown) {
  EXPECT_FALSE(Together("a = Recv()\n b = Neg(x)"));
  EXPECT_FALSE(Together("a = Recv()\n b = Recv()"));
  options.keep = {"fed"};
  EXPECT_FALSE(Together("fed = Neg(sp:1)\n a = Neg(fed)\n b = Neg(sp:1)"));
}

TEST_F(DeadnessTest, ConstantPredicatesFoldAndReferencesDoNot) {
  EXPECT_TRUE(
      Together("c = Const() {value: bool[](1)}\n s = Switch(x, c)\n a = Neg(s:1)\n b = Neg(x)"));
  EXPECT_FALSE(Together(R"(
    v = VariableV2() {dtype: bool}
    s = Switch(x, v)
    t = Switch(x, v)
    a = Neg(s:1)
    b = Neg(t:1))"));
}

TEST_F(DeadnessTest, TheOutputsOfAManyWaySwitchCoverAllCases) {
  const std::string branches =
      "n = _Arg() {T: i32}\n s = _SwitchN(x, n) {num_outs: 3}\n b = Neg(x)\n";
  EXPECT_TRUE(Together(branches + "a = Merge(s:0, s:1, s:2)"));
  EXPECT_FALSE(Together(branches + "a = Merge(s:0, s:2)"));
}

TEST_F(DeadnessTest, LoopVariablesAgreeOnlyIfTheyStartAndStopTogether) {
  EXPECT_TRUE(Together(LoopVariable("a", "f", "x", "a") + LoopVariable("b", "f", "x", "a")));
  EXPECT_FALSE(Together(LoopVariable("a", "f", "x", "a") + LoopVariable("b", "f", "x", "b")));
  EXPECT_FALSE(Together(LoopVariable("a", "f", "x", "a") + LoopVariable("b", "f", "sp:1", "a")));
  EXPECT_FALSE(Together(LoopVariable("a", "f", "x", "a") + LoopVariable("b", "g", "x", "b")));
}

TEST_F(DeadnessTest, ALoopExitsIfItWasEntered) {
  EXPECT_TRUE(Together(LoopVariable("i", "f", "sp:1", "i") + "a = Neg(i_exit)\n b = Neg(sp:1)"));
  EXPECT_TRUE(Together(LoopVariable("i", "f", "x", "i") + LoopVariable("j", "g", "i_body", "j") +
                       "a = Neg(j_exit)\n b = Neg(i_switch:1)"));
  EXPECT_FALSE(
      Together(LoopVariable("i", "f", "x", "i") +
               "k = Enter(p) {frame_name: 'f', is_constant: true}\n s = Switch(i_switch, k)\n"
               "a = Exit(s:1)\n b = Neg(x)"));
}

TEST_F(DeadnessTest, NestedLoopsAgreeOnlyWithinOneFrame) {
  const std::string outer = LoopVariable("i", "f", "x", "i") + LoopVariable("j", "f", "x", "i");
  EXPECT_TRUE(Together(outer + LoopVariable("a", "g", "i_body", "a") +
                       LoopVariable("b", "g", "j_body", "a")));
  EXPECT_FALSE(
      Together(outer + LoopVariable("a", "g", "i_body", "a") + LoopVariable("b", "g", "j", "a")));
}

TEST_F(DeadnessTest, ABackEdgeThatNeverDiesIsNoLoopVariable) {
  EXPECT_FALSE(Together(LoopVariable("a", "f", "x", "a") + R"(
    b_enter = Enter(x) {frame_name: 'f'}
    b = Merge(b_enter, b_next) {T: f32}
    b_next = NextIteration(b))"));
}

TEST_F(DeadnessTest, ClustersFollowBranchesAndLoops) {
  EXPECT_THAT(Clusters(absl::StrCat(kSwitches, "a = Tanh(sp:1)\n b = Mul(a, sq:1)\n c = Neg(a)")),
              ElementsAre("a c", "b"));
  EXPECT_THAT(
      Clusters(absl::StrCat(kSwitches, "a = Neg(x)\n c = Mul(a, i_exit)\n",
                            LoopVariable("i", "f", "a", "i"), LoopVariable("j", "f", "x", "i"))),
      ElementsAre("a", "c", "i_body j_body", "i_test j_test"));
  // Only the back edges lead from `a` to `c`.
  EXPECT_THAT(
      Clusters(absl::StrCat(kSwitches, "a = Neg(x)\n c = Neg(i_exit)\n",
                            LoopVariable("i", "f", "x", "i"), LoopVariable("j", "f", "a", "i"))),
      testing::IsSupersetOf({"a", "c"}));
}

TEST_F(DeadnessTest, WhatFollowsParallelBranchesIsOneCluster) {
  options.keep = {"ma", "mb"};  // So that the branches are not raised.
  EXPECT_THAT(Clusters(absl::StrCat(kSwitches, R"(
    a = Neg(sp:1)
    b = Neg(sq:1)
    ma = Merge(a, sp:0)
    mb = Merge(b, sq:0)
    c = Neg(ma)
    d = Neg(mb))")),
              ElementsAre("a", "b", "c d"));
}

TEST_F(DeadnessTest, ALoopThatFeedsItselfIsLeftAlone) {
  EXPECT_THAT(Clusters(absl::StrCat(kSwitches, LoopVariable("i", "f", "x", "i"),
                                    LoopVariable("j", "f", "i_exit", "j"))),
              testing::IsEmpty());
}

TEST(PredicatesTest, GivesUpRatherThanGrowExponentially) {
  Predicates formulas;
  std::vector<Predicate> symbols(128);
  for (Predicate& symbol : symbols) symbol = formulas.NewSymbol();
  Predicate any_pair = Predicates::kFalse;
  for (int i = 0; i < 64; ++i)
    any_pair = formulas.Or(any_pair, formulas.And(symbols[i], symbols[i + 64]));
  EXPECT_GT(any_pair, Predicates::kTrue);
  EXPECT_LT(any_pair, 100'000);
}

}  // namespace
}  // namespace frit
