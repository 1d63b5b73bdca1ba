#pragma once

#include <atomic>
#include <chrono>

#include "jit/launch/launch_arguments.h"
#include "runtime/exec/run_context.h"

namespace frit {

// Stops a launch that keeps another thread waiting for a variable, as well as one whose run is
// cancelled. Its loops might end only once that thread has had its turn.
class GivingWay final : public Cancellation {
 public:
  GivingWay(const LaunchArguments& arguments, const Cancellation* parent)
      : Cancellation(std::nullopt, parent), arguments_(arguments) {}

  bool has_given_way() const { return has_given_way_; }

  absl::Status Check() const override {
    constexpr std::chrono::milliseconds kLongestWait(40);
    if (arguments_.AreAwaited()) {
      const Clock::time_point now = Clock::now();
      Clock::time_point since;
      if (!awaited_since_.compare_exchange_strong(since, now) && now - since > kLongestWait) {
        has_given_way_ = true;
      }
    }
    return has_given_way_ ? absl::CancelledError("the launch gave way") : Cancellation::Check();
  }

 private:
  const LaunchArguments& arguments_;
  mutable std::atomic<Clock::time_point> awaited_since_;
  mutable std::atomic<bool> has_given_way_ = false;
};

}  // namespace frit
