#include "jit/engine/background_compiler.h"

#include <sys/wait.h>
#include <unistd.h>

#include <gmock/gmock.h>
#include <chrono>
#include <future>
#include <thread>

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

TEST(BackgroundCompilerTest, ForkWaitsForTheRunningJobAndTheChildCompilesAndExits) {
  BackgroundCompiler& compiler = BackgroundCompiler::Process();
  std::promise<void> started;
  bool ended = false;
  compiler.Submit(&ended, &ended, [&] {
    started.set_value();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ended = true;
  });
  started.get_future().wait();

  const pid_t child = fork();
  if (child == 0) {
    std::promise<void> ran;
    compiler.Submit(&ran, &ran, [&] { ran.set_value(); });
    ran.get_future().wait();
    compiler.Drain();
    _exit(ended ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace frit
