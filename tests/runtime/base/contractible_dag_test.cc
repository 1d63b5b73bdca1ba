#include "runtime/base/contractible_dag.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace frit {
namespace {

TEST(ContractibleDagTest, RefusesAMergeAroundAnOutsider) {
  ContractibleDag dag(3);
  dag.AddEdge(0, 1);
  dag.AddEdge(1, 2);
  dag.AddEdge(0, 2);
  EXPECT_FALSE(dag.Merge(std::array{0, 2}));
  EXPECT_TRUE(dag.Merge(std::array{0, 1, 2}));
  EXPECT_EQ(dag.Find(0), dag.Find(2));
}

TEST(ContractibleDagTest, SaysNoRatherThanSearchTooFar) {
  ContractibleDag dag(4);
  dag.AddEdge(0, 1);
  dag.AddEdge(1, 2);
  EXPECT_TRUE(dag.CanMerge(std::array{0, 3}, /*effort=*/2));
  EXPECT_FALSE(dag.CanMerge(std::array{0, 3}, /*effort=*/1));
}

TEST(ContractibleDagTest, RefusesAnEdgeThatClosesACycle) {
  ContractibleDag dag(3);
  EXPECT_TRUE(dag.AddEdge(2, 1));
  EXPECT_TRUE(dag.AddEdge(1, 0));
  EXPECT_FALSE(dag.AddEdge(0, 2));
  EXPECT_EQ(dag.TopologicalOrder(), (std::vector{2, 1, 0}));
}

TEST(ContractibleDagTest, OrderStaysTopologicalUnderRandomChanges) {
  constexpr int kSize = 40;
  std::mt19937 random(1);
  const auto pick = [&] { return static_cast<int>(random() % kSize); };
  for (int round = 0; round < 50; ++round) {
    ContractibleDag dag(kSize);
    std::vector<std::pair<int, int>> edges;
    for (int change = 0; change < 100; ++change) {
      const int a = pick();
      const int b = pick();
      if (change % 4 == 3) {
        dag.Merge(std::array{a, b, pick()});
      } else if (dag.AddEdge(a, b)) {
        edges.emplace_back(a, b);
      }
    }
    std::vector<int> position(kSize);
    int next = 0;
    for (const int vertex : dag.TopologicalOrder()) position[vertex] = next++;
    for (const auto& [from, to] : edges)
      ASSERT_LE(position[dag.Find(from)], position[dag.Find(to)]);
  }
}

}  // namespace
}  // namespace frit
