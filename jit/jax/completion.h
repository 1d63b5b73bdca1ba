#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "jit/api/failure.h"
#include "jit/jax/shared_engine.h"

// How the device's long runs go on while the script does.
namespace frit::jax {

// Unless the error is null, frees it and throws it as a Failure.
void Check(FritError* error);

// The end of one run. Thread-safe.
class Completion {
 public:
  using Callback = std::function<void(const std::optional<Failure>& failure)>;

  void Finish(std::optional<Failure> failure);
  bool is_finished() const;
  // Throws what the run failed with.
  void Wait() const;
  // At once, or on the thread that finishes.
  void Then(Callback callback);

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  bool is_finished_ = false;
  std::optional<Failure> failure_;
  std::vector<Callback> callbacks_;
};

// Runs work in order on a thread of its own. Its end cancels what is left.
class RunQueue {
 public:
  using Work = std::function<void(const FritCancellation* cancellation)>;

  RunQueue();
  ~RunQueue();

  // Waits while the script is far ahead, since each run that is queued holds its arguments.
  std::shared_ptr<Completion> Submit(Work work);

 private:
  void Serve();

  std::unique_ptr<FritCancellation, Freer<frit_cancellation_free>> cancellation_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Work, std::shared_ptr<Completion>>> waiting_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace frit::jax
