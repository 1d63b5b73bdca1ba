#include "absl/strings/substitute.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class MarkingTest : public testing::Test, protected ClusterRunner {
 protected:
  std::vector<std::string> Mark(absl::string_view nodes) {
    return Clusters(absl::StrCat(R"(
      x = _Arg() {T: f32}
      n = _Arg() {T: i32}
      v = VarHandleOp() {dtype: f32}
      zero = Const() {value: i32[](0)}
    )",
                                 nodes));
  }
};

TEST_F(MarkingTest, AHostOpSplitsAChain) {
  EXPECT_THAT(
      Mark("a = Neg(x)\n b = Neg(a)\n h = Host(b)\n c = Neg(h)\n d = Neg(c)\n r = _Retval(d)"),
      ElementsAre("a b", "c d"));
  EXPECT_THAT(RefusalOf("h"), HasSubstr("only on the host"));
  EXPECT_THAT(RefusalOf("r"), HasSubstr("fetch"));
  EXPECT_EQ(report.nodes, 10);
  EXPECT_EQ(report.nodes_clustered, 4);
}

TEST_F(MarkingTest, ADiamondMergesUnlessOneSideLeaves) {
  EXPECT_THAT(Mark("a = Neg(x)\n b = Neg(a)\n c = Mul(a, b)"), ElementsAre("a b c"));
  EXPECT_THAT(Mark("a = Neg(x)\n b = Host(a)\n c = Mul(a, b)"), ElementsAre("a", "c"));
  EXPECT_THAT(Mark("a = Neg(x)\n b = Host(x, ^a)\n c = Neg(a, ^b)"), ElementsAre("a", "c"));
}

TEST_F(MarkingTest, UnconnectedNodesShareACluster) {
  EXPECT_THAT(Mark("a = Neg(x)\n h = Host(n)\n b = Neg(h)"), ElementsAre("a b"));
}

TEST_F(MarkingTest, EachPartOfAPartitionHasItsOwnClusterAndTheirStitchNone) {
  options.min_cluster_size = 2;
  EXPECT_THAT(Mark(R"(
      parts = DynamicPartition(x, n) {num_partitions: 2}
      places = DynamicPartition(n, n) {num_partitions: 2}
      a = Neg(parts)
      b = Exp(a)
      c = Neg(parts:1)
      d = Exp(c)
      whole = DynamicStitch(places, places:1, b, d) {N: 2}
      r = _Retval(whole))"),
              testing::UnorderedElementsAre("a b", "c d"));
  EXPECT_THAT(RefusalOf("whole"), HasSubstr("indices"));
}

TEST_F(MarkingTest, ACycleIsAnError) {
  graph = Graph();
  Node* a = graph.AddNode("a", "NoOp");
  a->control_inputs = {a};
  EXPECT_THAT(ClusterGraph(graph, registry(), options),
              FailsWith(absl::StatusCode::kInvalidArgument, "cycle"));
}

TEST_F(MarkingTest, LeavesOutWhatCannotOrNeedNotBeCompiled) {
  EXPECT_THAT(Mark(R"(
    text = Const() {value: string[]('a')}
    same = Identity(text)
    trigger = ControlTrigger()
    a = Identity(x)
    b = NoOp(^a)
    mystery = Mystery(x))"),
              IsEmpty());
  EXPECT_THAT(RefusalOf("same"), HasSubstr("string"));
  EXPECT_THAT(RefusalOf("b"), HasSubstr("compute nothing"));
  EXPECT_THAT(RefusalOf("mystery"), HasSubstr("does not compile the op"));
}

TEST_F(MarkingTest, ReadersOfARefVariableClusterButItsIdentityDoesNot) {
  EXPECT_THAT(Mark(R"(
    w = VariableV2() {dtype: f32}
    read = Identity(w)
    a = Mul(read, x)
    b = Mul(a, w)
    set = Assign(w, b)
    c = Neg(read, ^set))"),
              ElementsAre("a b", "c"));
  EXPECT_THAT(RefusalOf("read"), HasSubstr("reference"));
}

TEST_F(MarkingTest, AnyOrderOfReadsAndWritesSharesACluster) {
  EXPECT_THAT(Mark(R"(
    a = ReadVariableOp(v) {dtype: f32}
    b = AssignVariableOp(v, x, ^a)
    alias = Identity(v, ^b)
    c = AssignAddVariableOp(alias, a)
    d = ReadVariableOp(v, ^c) {dtype: f32}
    e = Neg(d))"),
              ElementsAre("a alias b c d e"));
  EXPECT_EQ(report.clusters[0].resources, 1);
}

TEST_F(MarkingTest, WeightsJoinTheirFirstUser) {
  EXPECT_THAT(Mark(R"(
    read = ReadVariableOp(v) {dtype: f32}
    scaled = Square(read)
    a = Neg(x)
    h = Host(a)
    b = Mul(h, scaled))"),
              ElementsAre("a", "b read scaled"));
  EXPECT_THAT(Mark("read = ReadVariableOp(v) {dtype: f32}\n h = Host(read)\n a = Neg(x)"),
              ElementsAre("a"));
}

TEST_F(MarkingTest, ShapeArithmeticStaysWithItsProducer) {
  EXPECT_THAT(Mark("a = Neg(x)\n s = Shape(a)\n t = Mul(s, s)\n b = Reshape(x, t)"),
              ElementsAre("a b s t"));
  EXPECT_EQ(report.clusters[0].constants, 0);
  EXPECT_THAT(Mark("a = Neg(x)\n s = Shape(a)\n h = Host(a)\n b = Reshape(h, s)"),
              ElementsAre("a s", "b"));
  EXPECT_EQ(report.clusters[1].constants, 1);
}

TEST_F(MarkingTest, SmallIntegerInputsBecomeConstants) {
  EXPECT_THAT(Mark("a = Mul(n, n)\n s = Pack(a, n)\n b = Reshape(x, s)"), ElementsAre("a b s"));
  EXPECT_EQ(report.clusters[0].constants, 1);
  EXPECT_EQ(report.clusters[0].arguments, 1);
}

TEST_F(MarkingTest, AShapeThatPlanningCannotKnowComesFromAnEarlierLaunch) {
  EXPECT_THAT(Mark("s = Cast(x) {DstT: i32}\n b = Reshape(x, s)"), ElementsAre("b", "s"));
  EXPECT_THAT(Mark("s = Max(n, zero)\n b = Fill(s, x)"), ElementsAre("b", "s"));
  EXPECT_THAT(Mark("s = ReadVariableOp(v) {dtype: i32}\n b = Reshape(x, s)"), ElementsAre("b"));
}

TEST_F(MarkingTest, ScopesSeparateOnlyFromOtherScopes) {
  const char* scoped = R"(
    a = Neg(x) {_XlaCompile: true, _XlaScope: 'one'}
    b = Neg(a) {_XlaCompile: true}
    c = Neg(b) {_XlaCompile: true, _XlaScope: 'two'}
    d = Neg(c))";
  EXPECT_THAT(Mark(scoped), ElementsAre("a b c d"));
  options.mode = ClusterMode::kOff;
  EXPECT_THAT(Mark(scoped), ElementsAre("a b", "c"));
  options.mode = ClusterMode::kOn;
  EXPECT_THAT(Mark("a = Neg(x) {_XlaInternalScope: '1'}\n b = Neg(a) {_XlaInternalScope: '2'}"),
              ElementsAre("a", "b"));
  EXPECT_THAT(Mark("a = Neg(x)\n b = Neg(a) {_XlaCompile: false}"), ElementsAre("a"));
}

TEST_F(MarkingTest, OneCpuMixesWithOneAccelerator) {
  const char* mixed = "a = Neg(x) on '/cpu:0'\n b = Neg(a) on '/device:GPU:0'";
  EXPECT_THAT(Mark(mixed), ElementsAre("a b"));
  EXPECT_EQ(graph.FindNode("cluster_0")->device, "/device:GPU:0");
  EXPECT_THAT(Mark("a = Neg(x) on '/gpu:0'\n b = Neg(a) on '/gpu:1'"), ElementsAre("a", "b"));
  EXPECT_THAT(Mark("a = Neg(x) on '/job:a/cpu:0'\n b = Neg(a) on '/job:b/cpu:0'"),
              ElementsAre("a", "b"));
  EXPECT_THAT(Mark("a = ReadVariableOp(v) {dtype: f32} on '/cpu:0'\n b = Neg(a) on '/gpu:0'"),
              ElementsAre("b"));
  options.foreign_executor = true;
  EXPECT_THAT(Mark(mixed), ElementsAre("a"));
}

TEST_F(MarkingTest, OptionsNarrowWhatIsClustered) {
  const auto mark_with = [&](ClusterOptions narrowed) {
    options = std::move(narrowed);
    return Mark("a = Neg(x)\n b = Identity(a)\n c = Exp(b)\n d = MatMul(c, c)");
  };
  EXPECT_THAT(mark_with({.mode = ClusterMode::kFusible}), ElementsAre("a b c"));
  EXPECT_THAT(mark_with({.min_cluster_size = 3}), ElementsAre("a b c d"));
  EXPECT_THAT(mark_with({.min_cluster_size = 4}), IsEmpty());
  EXPECT_THAT(mark_with({.max_cluster_size = 2}), ElementsAre("a b", "c d"));
  EXPECT_THAT(mark_with({.ops_to_cluster = {"Exp"}}), ElementsAre("c"));
  EXPECT_THAT(mark_with({.excluded_ops = {"Exp"}}), ElementsAre("a b", "d"));
  EXPECT_THAT(mark_with({.fuel = 1}), ElementsAre("a"));
  EXPECT_THAT(mark_with({.keep = {"c:0"}}), ElementsAre("a b", "d"));
  EXPECT_THAT(mark_with({.keep = {"e"}}), ElementsAre(HasSubstr("no node named 'e'")));
}

TEST_F(MarkingTest, MustCompileCompilesOrNamesTheNode) {
  options.mode = ClusterMode::kOff;
  const char* region = "a = Neg(x) {_XlaMustCompile: true}\n b = Neg(h) {_XlaMustCompile: true}\n";
  EXPECT_THAT(Mark(absl::StrCat(region, "h = Host(a) {_XlaMustCompile: true}")),
              ElementsAre(HasSubstr("node 'h' (Host) is marked _XlaMustCompile")));
  EXPECT_THAT(Mark(absl::StrCat(
                  region, "h = Host(a) {_XlaMustCompile: true, _xla_outside_compilation: '0'}")),
              ElementsAre("a", "b"));
  EXPECT_TRUE(graph.FindNode("cluster_0")->attr<bool>("must_compile"));
}

TEST_F(MarkingTest, AMustCompileRegionJoinsItsNeighbours) {
  EXPECT_THAT(Mark("a = Neg(x)\n b = Neg(a) {_XlaMustCompile: true}\n c = Neg(b)"),
              ElementsAre("a b c"));
  EXPECT_FALSE(graph.FindNode("cluster_0")->attr<bool>("must_compile"));
}

TEST_F(MarkingTest, ARandomShapeComesFromAnEarlierLaunch) {
  EXPECT_THAT(Mark(R"(
    size = Const() {value: i32[1](2)}
    algorithm = Const() {value: i64[](1)}
    s = StatefulUniformInt(v, algorithm, size, zero, n) {dtype: i32}
    b = Reshape(x, s))"),
              ElementsAre("b", "s"));
}

TEST_F(MarkingTest, BuffersThatAnotherOptimiserAssignsStayOut) {
  EXPECT_THAT(Mark("a = Neg(x) {_scoped_allocator: [0, 1]}\n b = Neg(a) {_forward_from: [0, 0]}"),
              IsEmpty());
}

TEST_F(MarkingTest, FansAcrossDevicesLeaveEachAcceleratorItsOwnCluster) {
  EXPECT_THAT(Mark(R"(
    a = Neg(x) on '/gpu:0'
    b = Neg(a) on '/gpu:1'
    c = Neg(a) on '/gpu:2'
    d = Mul(b, c) on '/gpu:0')"),
              ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(Mark("a = Neg(x) on '/cpu:0'\n b = Neg(a)"), ElementsAre("a b"));
}

TEST_F(MarkingTest, AHostOpBetweenVariableAccessesKeepsTheirOrder) {
  const std::vector<std::string> accesses = {"ReadVariableOp(v$0) {dtype: f32}",
                                             "AssignVariableOp(v, x$0)",
                                             "AssignAddVariableOp(v, x$0)"};
  for (const std::string& first : accesses) {
    for (const std::string& second : accesses) {
      const auto mark = [&](const char* between) {
        return Mark(
            absl::StrCat("a = ", absl::Substitute(first, ""), "\n c = Neg(x, ^a)\n h = ", between,
                         "(c)\n b = ", absl::Substitute(second, ", ^h"), "\n d = Neg(x, ^b)"));
      };
      EXPECT_THAT(mark("Neg"), ElementsAre("a b c d h")) << first << second;
      EXPECT_THAT(mark("Host"), ElementsAre("a c", "b d")) << first << second;
    }
  }
}

TEST_F(MarkingTest, NoClusterWaitsOnAStageThatItFeeds) {
  EXPECT_THAT(Mark("a = Neg(x)\n put = Stage(a)\n get = Unstage()\n b = Neg(x, ^get)"),
              ElementsAre("a", "b"));
}

TEST_F(MarkingTest, NoClusterWaitsOnAQueueThatItFeeds) {
  EXPECT_THAT(Mark(R"(
    q = FIFOQueueV2() {component_types: [f32]}
    a = Neg(x)
    put = QueueEnqueueV2(q, a)
    get = QueueDequeueV2(q) {component_types: [f32]}
    read = ReadVariableOp(v) {dtype: f32}
    b = Mul(get, read))"),
              ElementsAre("a", "b read"));
}

TEST_F(MarkingTest, AnUnknownOpMayWaitUnlessItIsKnownNotTo) {
  const char* nodes = R"(
    a = Neg(x)
    give = Offer(a)
    take = Accept()
    b = Neg(take) {T: f32})";
  EXPECT_THAT(Mark(nodes), ElementsAre("a", "b"));
  options.never_waits = [](const std::string& op) { return op == "Accept"; };
  EXPECT_THAT(Mark(nodes), ElementsAre("a b"));
}

TEST_F(MarkingTest, NodesThatWaitForNoMoreThanAnUnknownOpDoesShareACluster) {
  EXPECT_THAT(Mark(R"(
    batch = NextBatch()
    read = ReadVariableOp(v) {dtype: f32}
    weight = Neg(read)
    loss = Mul(batch, weight) {T: f32}
    log = Log(loss)
    note = Note(log)
    other = Neg(loss))"),
              ElementsAre("log loss other read weight"));
}

TEST_F(MarkingTest, HandlesTensOfThousandsOfNodes) {
  constexpr int kLayers = 5000;
  std::string layers = "y0 = Neg(x)\n";
  for (int i = 1; i <= kLayers; ++i) {
    absl::StrAppend(&layers, "v", i, " = VarHandleOp() {dtype: f32}\n w", i, " = ReadVariableOp(v",
                    i, ") {dtype: f32}\n m", i, " = Mul(w", i, ", y", i - 1, ")\n y", i,
                    i % 50 == 0 ? " = Host(m" : " = Tanh(m", i, ")\n");
  }
  EXPECT_EQ(Mark(layers).size(), kLayers / 50);
  EXPECT_EQ(report.clusters.back().resources, 50);
}

}  // namespace
}  // namespace frit
