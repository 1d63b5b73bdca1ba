#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

namespace frit {

// The C API reports counters by position, so new ones go at the end.
enum class Counter : uint8_t {
  kNodes,
  kNodesClustered,
  kClusters,
  kLaunches,
  kFallbackRuns,
  kPlans,
  kKernelsCompiled,
  kKernelsFromDisk,
  kKernelsFromRemote,
  kCompileTime,  // Added in nanoseconds, and reported in milliseconds.
  kCompileFailures,
  kPlansFromDisk,      // Those of kPlans that were not planned again.
  kPlansFromFamilies,  // Those that were only filled in.
};
inline constexpr int kCounterCount = static_cast<int>(Counter::kPlansFromFamilies) + 1;

const char* CounterName(Counter counter);

// What the JIT has done. Thread-safe.
class Stats {
 public:
  // The sum over all sessions, past and present.
  static Stats& Process();

  // Whatever is added here counts in `total` too. That sums its parts when it is read, so that a
  // launch writes one counter.
  explicit Stats(Stats* total = nullptr);
  ~Stats();
  Stats(const Stats&) = delete;
  Stats& operator=(const Stats&) = delete;

  void Add(Counter counter, int64_t amount = 1) {
    counts_[static_cast<int>(counter)].fetch_add(amount, std::memory_order_relaxed);
  }
  double Get(Counter counter) const;

  std::string ToText() const;

 private:
  std::array<std::atomic<int64_t>, kCounterCount> counts_{};
  Stats* const total_;
  mutable std::mutex mutex_;
  std::set<const Stats*> parts_;
};

}  // namespace frit
