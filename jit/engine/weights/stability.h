#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace frit {

// Decides whether an argument changes rarely enough for work on it, such as packing weights, to be
// done once and kept. It is trusted until it changes several times in close succession, as in
// training, and again after it has long been left alone.
//
// Only speed depends on the verdict, so threads that observe together may lose each other's counts.
class StabilityTracker {
 public:
  // `stamp` differs from the last launch's if the value does.
  bool Observe(uint64_t stamp) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const bool changed = stamp_.load(kRelaxed) != stamp;
    int heat = heat_.load(kRelaxed);
    if (!changed && heat == 0) return true;

    if (changed) stamp_.store(stamp, kRelaxed);
    heat = changed ? std::min(heat + kHeatPerChange, kMaxHeat) : heat - 1;
    heat_.store(heat, kRelaxed);
    if (heat > kUnstableHeat) stable_.store(false, kRelaxed);
    if (heat == 0) stable_.store(true, kRelaxed);
    return stable_.load(kRelaxed);
  }

 private:
  // Each launch that sees no change takes one away. The first launch counts as a change.
  static constexpr int kHeatPerChange = 8;
  static constexpr int kUnstableHeat = 3 * kHeatPerChange;
  static constexpr int kMaxHeat = 256;

  std::atomic<uint64_t> stamp_{0};
  std::atomic<int> heat_{0};
  std::atomic<bool> stable_{true};
};

}  // namespace frit
