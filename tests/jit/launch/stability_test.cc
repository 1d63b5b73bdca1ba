#include "jit/engine/weights/stability.h"

#include <gtest/gtest.h>

namespace frit {
namespace {

TEST(StabilityTest, RareChangesKeepAnArgumentStable) {
  StabilityTracker tracker;
  for (uint64_t launch = 0; launch < 1000; ++launch) ASSERT_TRUE(tracker.Observe(1 + launch / 20));
}

TEST(StabilityTest, TrainingMakesItUnstableUntilLongAfter) {
  StabilityTracker tracker;
  for (uint64_t version = 1; version < 100; ++version) {
    EXPECT_EQ(tracker.Observe(version), version <= 3);
  }
  int launches = 1;
  while (!tracker.Observe(99) && launches < 1000) ++launches;
  EXPECT_GT(launches, 100);
  EXPECT_LT(launches, 1000);
}

}  // namespace
}  // namespace frit
