#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace frit {

// Keeps a process away from a remote that has failed, for a pause that doubles with each failure in
// a row, and warns of the first. Thread-safe.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  // The one for "the remote cache redis://...". It lasts as long as the process.
  static Backoff& For(const std::string& remote);
  explicit Backoff(std::string remote) : remote_(std::move(remote)) {}

  bool MayTry(Clock::time_point now = Clock::now());
  void Succeeded();
  // `retry_after` is the pause that the remote asked for, or zero.
  void Pause(std::chrono::seconds retry_after = {}, Clock::time_point now = Clock::now());
  void WarnOnce(const absl::Status& error);
  void Failed(const absl::Status& error, std::chrono::seconds retry_after = {}) {
    WarnOnce(error);
    Pause(retry_after);
  }

 private:
  const std::string remote_;
  std::mutex mutex_;
  std::once_flag warned_;
  std::chrono::seconds pause_{0};
  Clock::time_point resume_;
};

}  // namespace frit
