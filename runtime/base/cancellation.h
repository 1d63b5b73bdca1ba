#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "absl/status/status.h"

namespace frit {

// Tells runs to stop. The executor asks before each node; loops and waits ask as they go.
class Cancellation {
 public:
  using Clock = std::chrono::steady_clock;

  // It also fires when `parent` does, which must outlive it.
  explicit Cancellation(std::optional<Clock::time_point> deadline = std::nullopt,
                        const Cancellation* parent = nullptr)
      : deadline_(deadline), parent_(parent) {}

  virtual ~Cancellation() = default;

  // From any thread.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  // Cancelled or DeadlineExceeded once the run should stop.
  virtual absl::Status Check() const {
    if (cancelled_.load(std::memory_order_relaxed)) {
      return absl::CancelledError("the run was cancelled");
    }
    if (deadline_ && Clock::now() >= *deadline_) {
      return absl::DeadlineExceededError("the run passed its deadline");
    }
    return parent_ == nullptr ? absl::OkStatus() : parent_->Check();
  }

 private:
  std::atomic<bool> cancelled_{false};
  std::optional<Clock::time_point> deadline_;
  const Cancellation* parent_;
};

// `cancellation` may be null.
inline absl::Status CheckNotCancelled(const Cancellation* cancellation) {
  return cancellation == nullptr ? absl::OkStatus() : cancellation->Check();
}

}  // namespace frit
