#include "runtime/files/write_queue.h"

#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "runtime/base/exceptions.h"

namespace frit {
namespace {

constexpr size_t kMaxWaitingJobs = 4096;
constexpr std::chrono::seconds kWaitForUploadsAtExit{2};

struct WriteQueues {
  WriteQueue disk;
  WriteQueue uploads;
};

// Never destroyed, since sessions may outlive static destructors.
WriteQueues& Queues() {
  static WriteQueues* queues = [] {
    // A forked child has none of our threads, and leaves the waiting jobs to its parent.
    pthread_atfork(nullptr, nullptr, [] { queues = new WriteQueues; });
    std::atexit([] {
      queues->disk.Flush();
      queues->uploads.FlushForAtMost(kWaitForUploadsAtExit);
    });
    return new WriteQueues;
  }();
  return *queues;
}

}  // namespace

void BlockSignalsOfFailedWrites() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

WriteQueue& WriteQueue::ForDisk() { return Queues().disk; }
WriteQueue& WriteQueue::ForUploads() { return Queues().uploads; }

void WriteQueue::Submit(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() >= kMaxWaitingJobs) return;
  waiting_.push_back(std::move(job));
  const absl::Status started = CatchExceptions([&] {
    if (submitted_ == ended_) std::thread([this] { Work(); }).detach();
    return absl::OkStatus();
  });
  if (started.ok()) {
    ++submitted_;
  } else {
    waiting_.pop_back();
  }
}

void WriteQueue::Flush() {
  std::unique_lock lock(mutex_);
  job_ended_.wait(lock, [&, wanted = submitted_] { return ended_ >= wanted; });
}

void WriteQueue::FlushForAtMost(std::chrono::seconds limit) {
  std::unique_lock lock(mutex_);
  job_ended_.wait_for(lock, limit, [&, wanted = submitted_] { return ended_ >= wanted; });
}

void WriteQueue::Work() {
  BlockSignalsOfFailedWrites();
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    std::function<void()> job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    CatchExceptions([&] {
      job();
      return absl::OkStatus();
    }).IgnoreError();
    job = nullptr;
    lock.lock();
    ++ended_;
    job_ended_.notify_all();
  }
}

}  // namespace frit
