#include "jit/engine/background_compiler.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/base/exceptions.h"
#include "runtime/program/float_mode.h"

namespace frit {
namespace {

constexpr size_t kMaxQueuedJobs = 64;

// A job must end before LLVM's statics are destroyed, and some of those are constructed by the job
// itself, so a handler registered beforehand would run too late. But exit() destroys its caller's
// thread-locals before any static, and the thread that loads the library is nearly always the one.
struct DrainAtThreadExit {
  ~DrainAtThreadExit() { BackgroundCompiler::Process().Drain(); }
};

[[maybe_unused]] const bool kDrainsAtExit = [] {
  thread_local const DrainAtThreadExit kDrain;
  return true;
}();

}  // namespace

BackgroundCompiler& BackgroundCompiler::Process() {
  static auto* const kCompiler = [] {
    std::atexit([] { Process().Drain(); });
    pthread_atfork([] { Process().BeforeFork(); }, [] { Process().AfterFork(false); },
                   [] { Process().AfterFork(true); });
    return new BackgroundCompiler;  // Sessions may outlive static destructors.
  }();
  return *kCompiler;
}

void BackgroundCompiler::Submit(const void* owner, const void* subject, std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  if (queue_.size() >= kMaxQueuedJobs || std::ranges::count(queue_, subject, &Job::subject) > 0)
    return;
  if (!working_) {
    if (thread_.joinable()) thread_.join();
    working_ = CatchExceptions([&] {
                 thread_ = std::thread([this] { Work(); });
                 return absl::OkStatus();
               }).ok();
    if (!working_) return;
  }
  queue_.push_back({owner, subject, std::move(job)});
}

void BackgroundCompiler::Cancel(const void* owner) {
  std::unique_lock lock(mutex_);
  std::erase_if(queue_, [&](const Job& job) { return job.owner == owner; });
  job_ended_.wait(lock, [&] { return running_owner_ != owner; });
}

void BackgroundCompiler::Drain() {
  std::unique_lock lock(mutex_);
  job_ended_.wait(lock, [&] {
    queue_.clear();
    return !working_;
  });
  if (thread_.joinable()) thread_.join();
}

void BackgroundCompiler::Work() {
  const ScopedFloatMode float_mode;  // Constants fold as they would in a launch.
  std::unique_lock lock(mutex_);
  while (true) {
    job_ended_.wait(lock, [&] { return forking_ == 0; });
    if (queue_.empty()) break;
    Job job = std::move(queue_.front());
    queue_.pop_front();
    running_owner_ = job.owner;
    lock.unlock();
    job.run();
    job.run = nullptr;
    lock.lock();
    running_owner_ = nullptr;
    job_ended_.notify_all();
  }
  working_ = false;
  job_ended_.notify_all();
}

void BackgroundCompiler::BeforeFork() {
  std::unique_lock lock(mutex_);
  ++forking_;
  job_ended_.wait(lock, [&] { return running_owner_ == nullptr; });
  lock.release();
}

void BackgroundCompiler::AfterFork(bool in_child) {
  const std::unique_lock lock(mutex_, std::adopt_lock);
  --forking_;
  if (!in_child) return job_ended_.notify_all();
  // The child has no other thread, so these cannot be joined or destroyed: only forgotten.
  std::construct_at(&thread_);
  std::construct_at(&job_ended_);
  queue_.clear();
  forking_ = 0;
  working_ = false;
}

}  // namespace frit
