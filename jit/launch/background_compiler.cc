#include "jit/launch/background_compiler.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/base/float_mode.h"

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
    thread_ = std::thread([this] { Work(); });
    working_ = true;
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
  while (!queue_.empty()) {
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

}  // namespace frit
