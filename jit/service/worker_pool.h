#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/entries/entry.h"

namespace frit {

// Worker processes behind one bounded queue. Thread-safe.
class WorkerPool {
 public:
  struct Job {
    std::string source;
    std::function<void(absl::StatusOr<CacheEntry>)> finish;  // Called on a thread of the pool.
  };

  struct Options {
    std::vector<std::string> command;  // See WorkerProcess.
    int workers = 1;
    size_t max_queue = 1;  // Kernels that are waiting or compiling.
    std::chrono::milliseconds compile_timeout{};
  };

  explicit WorkerPool(Options options);
  // Lets the running jobs end, and drops the others.
  ~WorkerPool() { Stop(); }

  // Takes all of the jobs or, with ResourceExhausted, none. An idle pool takes any number.
  absl::Status Submit(std::vector<Job> jobs);
  size_t queue_size() const;

 private:
  void Work();
  std::optional<Job> TakeJob();  // Waits. Nothing once the pool is stopping.
  void Stop();

  const Options options_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  size_t unfinished_ = 0;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace frit
