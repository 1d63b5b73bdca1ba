#include "jit/service/server/worker_pool.h"

#include <utility>

#include "jit/cache/write_queue.h"
#include "jit/diagnostics/exceptions.h"
#include "jit/service/server/worker.h"
#include "runtime/base/status.h"

namespace frit {

WorkerPool::WorkerPool(Options options) : options_(std::move(options)) {
  try {
    threads_.reserve(options_.workers);
    for (int i = 0; i < options_.workers; ++i) threads_.emplace_back([this] { Work(); });
  } catch (...) {
    Stop();
    throw;
  }
}

void WorkerPool::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

absl::StatusOr<std::vector<WorkerPool::Result>> WorkerPool::Submit(
    std::vector<std::string> sources) {
  const std::scoped_lock lock(mutex_);
  if (!sources.empty() && unfinished_ > 0 && unfinished_ + sources.size() > options_.max_queue) {
    return ResourceExhausted("the queue of kernels is full");
  }
  std::vector<Result> results;
  results.reserve(sources.size());
  for (std::string& source : sources) {
    waiting_.push_back({std::move(source)});
    results.push_back(waiting_.back().result.get_future());
    ++unfinished_;
  }
  changed_.notify_all();
  return results;
}

size_t WorkerPool::queue_size() const {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

void WorkerPool::Work() {
  BlockSignalsOfFailedWrites();
  WorkerProcess worker(options_.command);
  worker.Start().IgnoreError();  // Each compilation tries again, and reports a failure.
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    absl::StatusOr<CacheEntry> entry =
        CatchExceptions([&] { return worker.Compile(job.source, options_.compile_timeout); });
    lock.lock();
    --unfinished_;
    job.result.set_value(std::move(entry));
  }
}

}  // namespace frit
