#include "jit/service/worker_pool.h"

#include <utility>

#include "jit/service/worker.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/files/write_queue.h"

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

absl::Status WorkerPool::Submit(std::vector<Job> jobs) {
  const std::scoped_lock lock(mutex_);
  if (!jobs.empty() && unfinished_ > 0 && unfinished_ + jobs.size() > options_.max_queue) {
    return ResourceExhausted("the queue of kernels is full");
  }
  for (Job& job : jobs) {
    waiting_.push_back(std::move(job));
    ++unfinished_;
    changed_.notify_one();
  }
  return absl::OkStatus();
}

size_t WorkerPool::queue_size() const {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

void WorkerPool::Work() {
  BlockSignalsOfFailedWrites();
  WorkerProcess worker(options_.command);
  worker.Start().IgnoreError();  // Each compilation tries again, and reports a failure.
  while (std::optional<Job> job = TakeJob()) {
    absl::StatusOr<CacheEntry> entry =
        CatchExceptions([&] { return worker.Compile(job->source, options_.compile_timeout); });
    {
      const std::scoped_lock lock(mutex_);
      --unfinished_;
    }
    CatchExceptions([&] {
      job->finish(std::move(entry));
      return absl::OkStatus();
    }).IgnoreError();
  }
}

std::optional<WorkerPool::Job> WorkerPool::TakeJob() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
  if (is_stopping_) return std::nullopt;
  Job job = std::move(waiting_.front());
  waiting_.pop_front();
  return job;
}

}  // namespace frit
