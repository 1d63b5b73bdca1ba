#include <gmock/gmock.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/device/thread_pool.h"

namespace frit {
namespace {

TEST(ThreadPoolTest, NestedLoopsRunEachTaskOnce) {
  ThreadPool pool(3);
  std::vector<int> runs(37 * 11);
  pool.ParallelFor(
      37, [&](int64_t i) { pool.ParallelFor(11, [&](int64_t j) { ++runs[i * 11 + j]; }); });
  EXPECT_THAT(runs, testing::Each(1));
}

TEST(ThreadPoolTest, TheChildOfAForkHasAllItsThreads) {
  // It ends only if both tasks run at once.
  const auto meet = [](ThreadPool& pool) {
    std::latch both(2);
    pool.ParallelFor(2, [&](int64_t) { both.arrive_and_wait(); });
  };
  ThreadPool inherited(2);
  meet(inherited);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    for (int i = 0; i < 3; ++i) {
      ThreadPool own(2);
      meet(inherited);
      meet(own);
      usleep(20'000);  // Long enough for the other threads to fall asleep.
      meet(own);
    }
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPoolTest, EveryTaskFlushesDenormals) {
  for (const int threads : {1, 2}) {
    std::vector<float> halves(64, std::numeric_limits<float>::min());
    ThreadPool(threads).ParallelFor(64, [&](int64_t i) { halves[i] /= 2; });
    EXPECT_THAT(halves, testing::Each(0.0F));
  }
}

// With more threads than CPUs, some worker starts on the caller's and is moved off it.
TEST(ThreadPoolTest, NoWorkerStaysPinned) {
  const auto allowed_cpus = [] {
    cpu_set_t allowed;
    EXPECT_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
    return CPU_COUNT(&allowed);
  };
  ThreadPool pool(2 * allowed_cpus());
  std::vector<int> counts(4 * pool.size());
  for (int round = 0; round < 20; ++round) {
    pool.ParallelFor(std::ssize(counts), [&](int64_t i) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      counts[i] = allowed_cpus();
    });
    ASSERT_THAT(counts, testing::Each(allowed_cpus()));
  }
}

TEST(ThreadPoolTest, ACallerThatHoldsALockNeverWaitsForASeat) {
  ThreadPool pool(2);
  std::mutex mutex;
  std::atomic<int> tasks = 0;
  const auto locked_loop = [&] {
    const std::lock_guard lock(mutex);
    pool.ParallelFor(4, [&](int64_t) { ++tasks; });
  };
  std::vector<std::thread> callers(8);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int i = 0; i < 50; ++i) {
        locked_loop();
        pool.ParallelFor(2, [&](int64_t) { locked_loop(); });
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(tasks, 8 * 50 * 3 * 4);
}

}  // namespace
}  // namespace frit
