#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace frit {

// Runs the compilations that nobody waits for, in order, on one thread that exists only while there
// is work. At exit, it drops what is queued and lets the running job end. A fork waits for
// that job too, so that the child inherits no lock of the compiler's. Thread-safe.
class BackgroundCompiler {
 public:
  static BackgroundCompiler& Process();

  BackgroundCompiler() = default;
  ~BackgroundCompiler() { Drain(); }

  // Does nothing if a job for the same `subject` is waiting already, too many others are, or no
  // thread can be started. `job` must not throw.
  void Submit(const void* owner, const void* subject, std::function<void()> job);
  // Drops the owner's queued jobs, and waits for its running one.
  void Cancel(const void* owner);
  // The same for all owners, after which there is no thread.
  void Drain();

 private:
  struct Job {
    const void* owner;
    const void* subject;
    std::function<void()> run;
  };

  void Work();
  void BeforeFork();
  void AfterFork(bool in_child);

  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::deque<Job> queue_;
  const void* running_owner_ = nullptr;
  bool working_ = false;
  int forking_ = 0;  // No job starts while a thread waits to fork.
  std::thread thread_;
};

}  // namespace frit
