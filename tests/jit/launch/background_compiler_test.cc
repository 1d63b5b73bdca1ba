#include "jit/launch/background_compiler.h"

#include <gmock/gmock.h>

#include <latch>

namespace frit {
namespace {

TEST(BackgroundCompilerTest, RunsInOrderSkippingRepeatsAndCancelledOwners) {
  const int kept = 0, cancelled = 0, subjects[3] = {};
  std::latch release(1), done(1);
  std::vector<int> ran;
  BackgroundCompiler compiler;
  compiler.Submit(&kept, nullptr, [&] { release.wait(); });
  compiler.Submit(&kept, &subjects[0], [&] { ran.push_back(1); });
  compiler.Submit(&kept, &subjects[0], [&] { ran.push_back(2); });
  compiler.Submit(&cancelled, &subjects[1], [&] { ran.push_back(3); });
  compiler.Submit(&kept, &subjects[2], [&] {
    ran.push_back(4);
    done.count_down();
  });
  compiler.Cancel(&cancelled);
  release.count_down();
  done.wait();
  EXPECT_THAT(ran, testing::ElementsAre(1, 4));
}

TEST(BackgroundCompilerTest, DrainingWaitsForTheRunningJobAndIsNotFinal) {
  BackgroundCompiler compiler;
  for (int round = 0; round < 2; ++round) {
    std::latch started(1);
    bool ended = false;
    compiler.Submit(&compiler, nullptr, [&] {
      started.count_down();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      ended = true;
    });
    started.wait();
    compiler.Drain();
    EXPECT_TRUE(ended);
  }
}

}  // namespace
}  // namespace frit
