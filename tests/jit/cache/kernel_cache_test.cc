#include <atomic>
#include <latch>
#include <map>
#include <thread>

#include "jit/engine/cache/kernel_cache.h"
#include "runtime/device/thread_pool.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

constexpr int64_t kCodeBytes = 10'000;

struct FakeCode final : LoadedKernel {
  explicit FakeCode(std::string key) : key(std::move(key)) {}
  int64_t byte_size() const override { return kCodeBytes; }
  std::string key;
};

class KernelCacheTest : public testing::Test {
 protected:
  // The keys of the code that came back, joined.
  absl::StatusOr<std::string> Get(const std::vector<std::string>& keys,
                                  int64_t max_bytes = INT64_MAX) {
    const auto produce = [&](int i) -> absl::StatusOr<KernelCache::Code> {
      std::this_thread::yield();
      const std::scoped_lock lock(mutex_);
      ++produced_[keys[i]];
      if (keys[i] == "bad") return Unimplemented("no such kernel");
      if (keys[i] == "huge") throw std::bad_alloc();
      return std::make_shared<FakeCode>(keys[i]);
    };
    FRIT_ASSIGN_OR_RETURN(const auto all, cache_.GetOrProduce(keys, produce, &pool_, max_bytes));
    std::string joined;
    for (const KernelCache::Code& code : all) joined += static_cast<const FakeCode&>(*code).key;
    return joined;
  }

  using Counts = std::map<std::string, int>;
  ThreadPool pool_{3};
  KernelCache cache_;
  std::mutex mutex_;
  Counts produced_;
};

TEST_F(KernelCacheTest, ProducesEachKeyOnce) {
  EXPECT_EQ(*Get({"a", "b", "a"}), "aba");
  EXPECT_EQ(*Get({"c", "b"}), "cb");
  EXPECT_EQ(produced_, (Counts{{"a", 1}, {"b", 1}, {"c", 1}}));
}

TEST_F(KernelCacheTest, ThreadsThatMissTogetherInAnyOrderProduceOnce) {
  std::latch start(8);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (std::ptrdiff_t i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      std::vector<std::string> keys = {"a", "b", "c", "d"};
      std::ranges::rotate(keys, keys.begin() + i % 4);
      start.arrive_and_wait();
      EXPECT_EQ(*Get(keys), keys[0] + keys[1] + keys[2] + keys[3]);
    });
  }
  threads.clear();
  EXPECT_EQ(produced_, (Counts{{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}}));
}

TEST_F(KernelCacheTest, BoundsTheNumberOfKernelsWhateverTheirSize) {
  for (size_t i = 0; i <= KernelCache::kMostLoaded; ++i) EXPECT_OK(Get({std::to_string(i)}));
  for (const char* key : {"1", "0"}) EXPECT_OK(Get({key}));
  EXPECT_EQ(produced_["0"], 2);
  EXPECT_EQ(produced_["1"], 1);
}

TEST_F(KernelCacheTest, DropsTheLeastRecentlyUsed) {
  constexpr int64_t kRoomForTwo = 5 * kCodeBytes / 2;
  for (const char* key : {"a", "b", "a", "c", "a", "b"}) EXPECT_OK(Get({key}, kRoomForTwo));
  EXPECT_EQ(produced_, (Counts{{"a", 1}, {"b", 2}, {"c", 1}}));
  EXPECT_LE(cache_.byte_size(), kRoomForTwo);
}

TEST_F(KernelCacheTest, ServesABatchLargerThanItself) {
  EXPECT_EQ(*Get({"a", "b"}, 0), "ab");
  EXPECT_EQ(cache_.byte_size(), 0);
}

TEST_F(KernelCacheTest, ForgetsFailuresAndKeepsTheRest) {
  EXPECT_THAT(Get({"a", "bad"}), FailsWith(absl::StatusCode::kUnimplemented, "no such kernel"));
  EXPECT_FALSE(Get({"a", "bad"}).ok());
  EXPECT_THAT(Get({"huge"}), FailsWith(absl::StatusCode::kResourceExhausted, "memory"));
  EXPECT_EQ(produced_, (Counts{{"a", 1}, {"bad", 2}, {"huge", 1}}));
}

}  // namespace
}  // namespace frit
