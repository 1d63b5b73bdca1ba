#include "cluster/launch_node.h"
#include "runtime/functions/function_library.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr absl::string_view kFunctions = R"(
  func counts(i: i32, n: i32, x: f32, v: resource, l: variant) -> (b: bool = less:z:0) {
    less = Less(i, n) {T: i32}
  }
  func watches(i: i32, n: i32, x: f32, v: resource, l: variant) -> (b: bool = less:z:0) {
    read = ReadVariableOp(v) {dtype: f32}
    less = Less(x, read:value:0) {T: f32}
  }
  func step(i: i32, n: i32, x: f32, v: resource, l: variant) ->
      (j: i32 = next:z:0, m: i32 = n, y: f32 = x, w: resource = v, k: variant = set:l:0, ^add) {
    one = Const() {value: i32[](1)}
    next = AddV2(i, one:output:0) {T: i32}
    add = AssignAddVariableOp(v, x) {dtype: f32}
    set = TensorListSetItem(l, i, x) {element_dtype: f32}
  }
  func hosts(i: i32, n: i32, x: f32, v: resource, l: variant) ->
      (j: i32 = h:y:0, m: i32 = n, y: f32 = x, w: resource = v, k: variant = l) {
    h = Host(i) {T: i32}
  }
  func negative(i: i32, n: i32, x: f32, v: resource, l: variant) -> (b: bool = less:z:0) {
    less = Less(x, x) {T: f32}
  }
  func multiplies(i: i32, n: i32, x: f32, v: resource, l: variant) ->
      (j: i32 = i, m: i32 = n, y: f32 = times:product:0, w: resource = v, k: variant = l) {
    read = ReadVariableOp(v) {dtype: f32}
    times = MatMul(x, read:value:0) {T: f32}
  }
  func copies(i: i32, n: i32, x: f32, v: resource, l: variant) ->
      (j: i32 = i, m: i32 = n, y: f32 = read:value:0, w: resource = v, k: variant = l) {
    read = ReadVariableOp(v) {dtype: f32}
  }
  func pushes(i: i32, n: i32, x: f32, v: resource, l: variant) ->
      (j: i32 = i, m: i32 = n, y: f32 = x, w: resource = v, k: variant = push:l:0) {
    push = TensorListPushBack(l, x) {element_dtype: f32}
  }
  func negates(x: f32) -> (y: f32 = neg:y:0) {
    neg = Neg(x) {T: f32}
  }
  x = _Arg() {T: f32}
  fed = _Arg() {T: i32}
  v = VarHandleOp() {dtype: f32}
  zero = Const() {value: i32[](0)}
  any = Const() {value: i32[](-1)}
  size = Size(x)
)";

class CallsTest : public testing::Test, protected ClusterRunner {
 protected:
  std::vector<std::string> MarkLoop(absl::string_view loop) {
    return Clusters(absl::StrCat(kFunctions, R"(
      list = TensorListReserve(any, size) {element_dtype: f32}
      stack = TensorListStack(loop:4, any) {element_dtype: f32}
      loop = While)",
                                 loop));
  }
};

TEST_F(CallsTest, ACountedLoopJoinsItsSurroundings) {
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @counts, body: @step}"),
              ElementsAre("list loop size stack"));
  ASSERT_OK_AND_ASSIGN(const Cluster cluster,
                       DecodeLaunch(*graph.FindNode("cluster_0"), registry()));
  EXPECT_THAT(cluster.writes_resource, ElementsAre(true));
  EXPECT_THAT(cluster.body.library->functions(),
              ElementsAre(testing::Key("counts"), testing::Key("step")));
}

TEST_F(CallsTest, AListFollowsItsLoopPastAHostOp) {
  EXPECT_THAT(
      MarkLoop("(zero, size, h, v, list) {cond: @counts, body: @step}\n a = Neg(x)\n h = Host(a)"),
      ElementsAre("a", "list loop size stack"));
}

TEST_F(CallsTest, AHostOpThatNeedsNoLoopDoesNotWaitForOne) {
  EXPECT_THAT(
      MarkLoop("(zero, fed, x, v, list) {cond: @counts, body: @step}\n a = Neg(x)\n h = Host(a)"),
      ElementsAre("a", "list loop size stack"));
}

TEST_F(CallsTest, AFedLimitIsAnOrdinaryArgument) {
  EXPECT_THAT(MarkLoop("(zero, fed, x, v, list) {cond: @counts, body: @step}"),
              ElementsAre("list loop size stack"));
  EXPECT_EQ(report.clusters[0].constants, 0);
}

TEST_F(CallsTest, ALoopThatWatchesAVariableClustersOnlyIfItWritesIt) {
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @watches, body: @step}"),
              ElementsAre("list loop size stack"));
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @watches, body: @multiplies}"),
              ElementsAre("size"));
  EXPECT_THAT(RefusalOf("loop"), HasSubstr("another thread to write what node 'read'"));
  EXPECT_THAT(RefusalOf("stack"), HasSubstr("tensor list"));
}

TEST_F(CallsTest, WeightsMayDecideWhenALoopEndsButAFlagMayNot) {
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @negative, body: @multiplies}"),
              ElementsAre("list loop size stack"));
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @negative, body: @copies}"),
              ElementsAre("size"));
}

TEST_F(CallsTest, WhatUsesAListOfUnknownLengthIsInALaterCluster) {
  EXPECT_THAT(MarkLoop("(zero, fed, x, v, list) {cond: @counts, body: @pushes}\n y = Neg(stack)"),
              ElementsAre("list loop size stack", "y"));
}

TEST_F(CallsTest, ALoopWithAHostOpStaysOut) {
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @counts, body: @hosts}"),
              ElementsAre("size"));
  EXPECT_THAT(RefusalOf("loop"), HasSubstr("node 'h' (Host)"));
}

TEST_F(CallsTest, AListThatEscapesKeepsItsLoopOut) {
  EXPECT_THAT(
      MarkLoop("(zero, size, x, v, list) {cond: @counts, body: @step}\n r = _Retval(loop:4)"),
      ElementsAre("size"));
  EXPECT_THAT(MarkLoop("(zero, size, x, v, list) {cond: @counts, body: @step}\n h = Host(loop)\n"
                       "late = TensorListGetItem(list, h, any) {element_dtype: f32}"),
              ElementsAre("size"));
}

TEST_F(CallsTest, PlanningPicksABranchOnlyByShapesOrAFedFlag) {
  const char* branches = ", x) {Tout: [f32], then_branch: @negates, else_branch: @negates}";
  EXPECT_THAT(Clusters(absl::StrCat(kFunctions, "y = If(size", branches)), ElementsAre("size y"));
  EXPECT_THAT(Clusters(absl::StrCat(kFunctions, "y = If(fed", branches)), ElementsAre("size y"));
  EXPECT_EQ(report.clusters[0].constants, 0);
  EXPECT_THAT(Clusters(absl::StrCat(kFunctions, "p = _Arg() {T: bool}\n y = If(p", branches)),
              ElementsAre("size y"));
  EXPECT_EQ(report.clusters[0].constants, 1);
}

}  // namespace
}  // namespace frit
