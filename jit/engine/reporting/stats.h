#pragma once

#include <array>
#include <atomic>
#include <cstdint>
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

  // Whatever is added here is added to `total` too.
  explicit Stats(Stats* total = nullptr) : total_(total) {}

  void Add(Counter counter, int64_t amount = 1) {
    counts_[static_cast<int>(counter)].fetch_add(amount, std::memory_order_relaxed);
    if (total_ != nullptr) total_->Add(counter, amount);
  }
  double Get(Counter counter) const;

  std::string ToText() const;

 private:
  std::array<std::atomic<int64_t>, kCounterCount> counts_{};
  Stats* total_;
};

}  // namespace frit
