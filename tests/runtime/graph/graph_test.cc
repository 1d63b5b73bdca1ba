#include "runtime/graph/graph.h"

#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::ElementsAre;

std::vector<std::string> Order(const char* text) {
  const Graph graph = GraphFromText(text);
  const std::vector<Node*> order = graph.TopologicalOrder().value();
  std::vector<std::string> names;
  names.reserve(order.size());
  for (const Node* node : order) names.push_back(node->name);
  return names;
}

TEST(GraphTest, TakenNamesGetSuffixes) {
  Graph graph = GraphFromText("a = Op()  a_2 = Op()");
  EXPECT_EQ(graph.AddNode("a", "Op")->name, "a_1");
  EXPECT_EQ(graph.AddNode("a", "Op")->name, "a_3");
}

TEST(GraphTest, CloneSharesNoNodes) {
  const Graph clone = GraphFromText("b = Op(a:1, ^a)  a = Op()").Clone();
  EXPECT_THAT(NodeLines(clone), ElementsAre("b = Op(a:1, ^a)", "a = Op()"));
  EXPECT_EQ(clone.nodes()[0]->inputs[0].node, clone.FindNode("a"));
}

TEST(GraphTest, RemovingRenumbersAndFreesTheName) {
  Graph graph = GraphFromText("a = Op()  b = Op()");
  graph.RemoveNodes({true, false});
  EXPECT_EQ(graph.FindNode("b")->id, 0);
  EXPECT_EQ(graph.AddNode("a", "Op")->name, "a");
}

TEST(GraphTest, UnknownNameSuggestsTheNearest) {
  const Graph graph = GraphFromText("dense/MatMul = Op()  dense/BiasAdd = Op()");
  EXPECT_THAT(graph.FindOutput("dense/matmul:0"),
              FailsWith(absl::StatusCode::kNotFound, "did you mean 'dense/MatMul'?"));
  EXPECT_EQ(graph.FindOutput("z").status().message(), "the graph has no node named 'z'");
  for (const char* name : {"dense/MatMul:-1", "dense/MatMul:", "dense/MatMul:99999999999"}) {
    EXPECT_THAT(graph.FindOutput(name), FailsWith(absl::StatusCode::kNotFound, name));
  }
}

TEST(GraphTest, OrderFollowsEdgesThenIds) {
  EXPECT_THAT(Order("c = Op(^b)  a = Op()  b = Op(a)  d = Op()"), ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(Order("n = NextIteration(m)  m = Merge(e, n)  e = Enter()"),
              ElementsAre("e", "m", "n"));
}

TEST(GraphTest, CycleNamesANodeOnIt) {
  EXPECT_THAT(GraphFromText("after = Op(on)  on = Op(^on)").TopologicalOrder(),
              FailsWith(absl::StatusCode::kInvalidArgument, "cycle through node 'on'"));
}

}  // namespace
}  // namespace frit
