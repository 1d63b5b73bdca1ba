#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "absl/status/status.h"

namespace frit {

struct Node;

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

// Hears of each kernel that ran, from the thread that ran it.
class NodeObserver {
 public:
  virtual ~NodeObserver() = default;
  virtual void NodeRan(const Node& node, std::chrono::nanoseconds elapsed) = 0;
};

// What one run shares with the graphs that its kernels run. Either pointer may be null.
struct RunContext {
  const Cancellation* cancellation = nullptr;
  NodeObserver* observer = nullptr;
  int depth = 0;  // How many graphs this one runs inside.
};

inline absl::Status CheckNotCancelled(const RunContext* run) {
  if (run == nullptr || run->cancellation == nullptr) return absl::OkStatus();
  return run->cancellation->Check();
}

}  // namespace frit
