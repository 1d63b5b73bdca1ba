#include "cluster/cluster_graph.h"

#include <utility>

#include "cluster/launch_node.h"
#include "runtime/formats/graph_def.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class ClusterGraphTest : public testing::Test, protected ClusterRunner {
 protected:
  auto Decode() { return DecodeLaunch(*graph.FindNode("cluster_0"), registry()); }
  std::string Bytes() { return *SerializeGraphDef(graph, Encoding::kBinary); }
};

constexpr absl::string_view kStep = R"(
  w = VarHandleOp() {dtype: f32}
  v = VarHandleOp() {dtype: f32}
  x = _Arg() {T: f32}
  s = _Arg() {T: i32}
  first = Mystery() {colour: 'red', _class: ['loc:@read', 'loc:@v']}
  big = Const(^first) {value: f32[1000](2)}
  read = ReadVariableOp(w) {dtype: f32}
  a = Mul(x, read)
  b = Mul(a, big)
  c = Reshape(b, s)
  alias = Identity(v, ^c)
  update = AssignAddVariableOp(alias, c)
  last = Mystery(c, alias, ^update, ^a)
)";

TEST_F(ClusterGraphTest, ALaunchTakesConstantsThenArgumentsThenResources) {
  ASSERT_OK(Rewrite(kStep));
  EXPECT_THAT(NodeLines(graph),
              testing::IsSupersetOf({"cluster_0 = _FritLaunch(s, x, w, v, ^first)",
                                     "cluster_0/handle = Identity(v, ^cluster_0)",
                                     "last = Mystery(cluster_0, cluster_0/handle, ^cluster_0)"}));
  EXPECT_EQ(graph.size(), 8);
  EXPECT_THAT(graph.FindNode("first")->attr<std::vector<std::string>>("_class"),
              ElementsAre("loc:@v"));
  ASSERT_OK_AND_ASSIGN(const Cluster cluster, Decode());
  EXPECT_EQ(cluster.num_constants, 1);
  EXPECT_EQ(cluster.num_arguments, 1);
  EXPECT_THAT(cluster.writes_resource, ElementsAre(false, true));
}

TEST_F(ClusterGraphTest, LargeConstantsAreNotCopied) {
  graph = ResolvedGraphFromText(kStep, registry());
  const Tensor big = graph.FindNode("big")->attr<Tensor>("value");
  ASSERT_OK(ClusterGraph(graph, registry(), options));
  ASSERT_OK_AND_ASSIGN(const Cluster cluster, Decode());
  EXPECT_EQ(cluster.body.FindNode("big")->attr<Tensor>("value").data(), big.data());
}

TEST_F(ClusterGraphTest, EachClusterGetsItsOwnConstants) {
  ASSERT_OK(
      Rewrite("c = Const() {value: f32[](2)}\n a = Neg(c)\n h = Host(a, ^c)\n b = Mul(h, c)"));
  EXPECT_THAT(NodeLines(graph),
              UnorderedElementsAre("c = Const()", "cluster_0 = _FritLaunch()",
                                   "h = Host(cluster_0, ^c)", "cluster_1 = _FritLaunch(h)"));
}

TEST_F(ClusterGraphTest, FetchedNodesKeepTheirNames) {
  options.fetches = {"c:0", "update", "big"};
  ASSERT_OK(Rewrite(kStep));
  EXPECT_THAT(NodeLines(graph),
              testing::IsSupersetOf(
                  {"c = Identity(cluster_0)", "update = NoOp(^cluster_0)", "big = Const(^first)"}));
}

TEST_F(ClusterGraphTest, IsDeterministicAndIdempotent) {
  ASSERT_OK(Rewrite(kStep));
  const std::string once = Bytes();
  ASSERT_OK(Rewrite(kStep));
  EXPECT_EQ(Bytes(), once);
  ASSERT_OK_AND_ASSIGN(graph, ParseGraphDef(once, Encoding::kBinary));
  ASSERT_OK_AND_ASSIGN(const ClusterReport again, ClusterGraph(graph, registry(), options));
  EXPECT_EQ(Bytes(), once);
  EXPECT_EQ(again.nodes_clustered, report.nodes_clustered);
}

TEST_F(ClusterGraphTest, ADamagedLaunchIsAnError) {
  const auto decode_with = [&](const char* attr, AttrValue value) {
    EXPECT_OK(Rewrite(kStep));
    graph.FindNode("cluster_0")->attrs[attr] = std::move(value);
    return Decode().status();
  };
  const auto invalid = [](const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(decode_with("body", std::string("frit-cluster 2\n")),
              invalid("this version of Frit"));
  EXPECT_THAT(decode_with("body", std::string("frit-cluster 1\n")), invalid("do not match"));
  EXPECT_THAT(decode_with("literals", std::vector<Tensor>()), invalid("'big' (Const) is missing"));
}

}  // namespace
}  // namespace frit
