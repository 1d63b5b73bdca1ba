#include "codegen/kernel/node_builder.h"

#include <gtest/gtest.h>

#include <array>

namespace frit {
namespace {

TEST(NodeBuilderTest, DividesExactlyWhereTheRangesAllow) {
  NodeBuilder nodes;
  const Affine row = Affine::Of(nodes.AddLoop(5, true));
  const Affine column = Affine::Of(nodes.AddLoop(3, true));
  const auto [quotient, remainder] = nodes.DivMod(row * 7 + column + 9, 7);
  EXPECT_EQ(quotient, row + 1);
  EXPECT_EQ(remainder, column + 2);
  EXPECT_FALSE(nodes.wanted_split());
}

TEST(NodeBuilderTest, DividesAReversedIndexExactly) {
  NodeBuilder nodes;
  const Affine column = Affine::Of(nodes.AddLoop(7, true));
  const auto [quotient, remainder] = nodes.DivMod(column * -1 + 20, 7);
  EXPECT_EQ(quotient, Affine(2));
  EXPECT_EQ(remainder, column * -1 + 6);
}

TEST(NodeBuilderTest, AsksToSplitALoopRatherThanDivide) {
  NodeBuilder nodes;
  nodes.DivMod(Affine::Of(nodes.AddLoop(35, true)), 7);
  ASSERT_TRUE(nodes.wanted_split());
  EXPECT_EQ(nodes.wanted_split()->inner_extent, 7);
}

TEST(NodeBuilderTest, DividesAtRunTimeWhenNoSplitHelps) {
  NodeBuilder nodes;
  const auto [quotient, remainder] = nodes.DivMod(Affine::Of(nodes.AddLoop(36, true)), 7);
  EXPECT_FALSE(nodes.wanted_split());
  EXPECT_EQ(nodes[quotient.terms[0].node].opcode, ir::Opcode::kDiv);
  EXPECT_EQ(nodes.RangeOf(quotient).max, 5);
  EXPECT_EQ(nodes.RangeOf(remainder).max, 6);
}

TEST(NodeBuilderTest, LeavesAnInnerLoopOutOfADivisionByItsMultiple) {
  NodeBuilder nodes;
  const NodeId pixel = nodes.AddLoop(45, true);
  const NodeId channel = nodes.AddLoop(32, true);
  const auto [pair, within] = nodes.DivMod(Affine::Of(pixel) * 32 + Affine::Of(channel), 64);
  EXPECT_EQ(nodes.LoopsOf(pair), LoopBit(pixel));
  EXPECT_EQ(nodes.RangeOf(pair).max, 22);
  EXPECT_EQ(nodes.LoopsOf(within + Affine::Of(channel) * -1), LoopBit(pixel));
  EXPECT_EQ(nodes.RangeOf(within).max, 63);
}

TEST(NodeBuilderTest, ContiguousAxesNeedNoSplit) {
  NodeBuilder nodes;
  const Affine index = Affine::Of(nodes.AddLoop(105, true));
  EXPECT_EQ(nodes.Remap(index, std::array<NodeBuilder::Axis, 3>{{{3, 70}, {5, 14}, {7, 2}}}),
            index * 2);
  EXPECT_FALSE(nodes.wanted_split());
}

TEST(NodeBuilderTest, GuardsThatTheRangesDecideTakeNoNode) {
  NodeBuilder nodes;
  const Affine index = Affine::Of(nodes.AddLoop(5, true));
  EXPECT_EQ(nodes.InRange(index + 2, 7), kAlways);
  EXPECT_EQ(nodes.InRange(index + -5, 7), kNever);
  EXPECT_GE(nodes.InRange(index + -1, 7), 0);
}

}  // namespace
}  // namespace frit
