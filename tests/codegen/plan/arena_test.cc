#include "codegen/plan/arena.h"

#include <gtest/gtest.h>

#include <vector>

#include "runtime/tensor/buffer.h"
#include "tests/support/codegen/random.h"

namespace frit {
namespace {

TEST(ArenaTest, ChainNeedsTwoBlocks) {
  std::vector<ArenaBlock> blocks = {{640, 0, 1}, {640, 1, 2}, {640, 2, 3}, {640, 3, 4}};
  EXPECT_EQ(PlaceInArena(blocks), 1280);
}

void ExpectNoOverlap(int count) {
  Random random(1);
  std::vector<ArenaBlock> blocks(count);
  for (ArenaBlock& block : blocks) {
    const auto first = static_cast<int>(random.Between(0, count / 5));
    block = {random.Between(1, 5000), first, first + static_cast<int>(random.Between(0, 6))};
  }
  const int64_t size = PlaceInArena(blocks);
  EXPECT_LT(size, 200'000) << "memory is not used again";
  for (const ArenaBlock& a : blocks) {
    ASSERT_EQ(a.offset % kBufferAlignment, 0);
    ASSERT_LE(a.offset + a.bytes, size);
    for (const ArenaBlock& b : blocks) {
      if (&a == &b || a.last_wave < b.first_wave || b.last_wave < a.first_wave) continue;
      ASSERT_TRUE(a.offset + a.bytes <= b.offset || b.offset + b.bytes <= a.offset);
    }
  }
}

TEST(ArenaTest, LiveBlocksNeverOverlap) { ExpectNoOverlap(200); }
TEST(ArenaTest, NorDoTheyInAVeryLargePlan) { ExpectNoOverlap(4100); }

}  // namespace
}  // namespace frit
