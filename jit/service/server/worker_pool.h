#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/cache/format/entry.h"

namespace frit {

// Worker processes behind one bounded queue. Thread-safe.
class WorkerPool {
 public:
  using Result = std::future<absl::StatusOr<CacheEntry>>;

  struct Options {
    std::vector<std::string> command;  // See WorkerProcess.
    int workers = 1;
    size_t max_queue = 1;  // Kernels that are waiting or compiling.
    std::chrono::milliseconds compile_timeout{};
  };

  explicit WorkerPool(Options options);
  // Finishes the queue first.
  ~WorkerPool() { Stop(); }

  // Takes all of the sources or, with ResourceExhausted, none. An idle pool takes any number.
  absl::StatusOr<std::vector<Result>> Submit(std::vector<std::string> sources);
  size_t queue_size() const;

 private:
  struct Job {
    std::string source;
    std::promise<absl::StatusOr<CacheEntry>> result;
  };

  void Work();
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
