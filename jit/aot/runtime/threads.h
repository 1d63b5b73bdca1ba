#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/program/runner.h"

namespace frit::aot {

// Derive from this to lend a model your program's threads. Results do not depend on their number.
class ParallelHook {
 public:
  using Task = void (*)(void* context, int64_t i);

  virtual ~ParallelHook() = default;
  // How many tasks can run at once, counting the caller's thread.
  virtual int size() const = 0;
  // Calls `task(context, i)` for each i below `count`, which is at most size(), and returns when
  // all are done. The calls may run in any order, and need not overlap.
  virtual void ParallelFor(int64_t count, Task task, void* context) = 0;
};

// Threads for a program that has none to lend. Models may share them; while one has them, the
// others run on their callers' threads.
class Threads final : public ParallelHook {
 public:
  // `count` includes the caller's thread.
  explicit Threads(int count) {
    workers_.reserve(static_cast<size_t>(std::max(count, 1)));
    for (int i = 1; i < count; ++i) workers_.emplace_back(*this);
  }

  int size() const override { return static_cast<int>(workers_.size()) + 1; }

  void ParallelFor(int64_t count, Task task, void* context) override {
    if (is_busy_.exchange(true, std::memory_order_acquire)) {
      for (int64_t i = 0; i < count; ++i) task(context, i);
      return;
    }
    task_ = task;
    context_ = context;
    unfinished_ = count;
    untaken_ = count;
    if (sleepers_ > 0) Wake();
    RunTasks();
    for (int spins = 0; unfinished_ > 0; ++spins) Relax(spins);
    is_busy_.store(false, std::memory_order_release);
  }

 private:
  class Worker {
   public:
    explicit Worker(Threads& team) : team_(team), thread_([&team] { team.Serve(); }) {}
    Worker(Worker&&) = default;
    ~Worker() {
      if (!thread_.joinable()) return;
      team_.is_stopping_ = true;
      team_.Wake();
      thread_.join();
    }

   private:
    Threads& team_;
    std::thread thread_;
  };

  // The next step usually comes sooner than a thread could be woken for it.
  static constexpr std::chrono::microseconds kSpinTime{300};

  static void Relax(int spins) {
    spins < cpu::kSpinsBeforeYield ? cpu::Pause() : std::this_thread::yield();
  }

  void Wake() {
    const std::scoped_lock lock(mutex_);
    has_news_.notify_all();
  }

  void RunTasks() {
    for (int64_t left = untaken_; left > 0;) {
      if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
      task_(context_, left - 1);
      --unfinished_;
      left = untaken_;
    }
  }

  void Serve() {
    const auto is_needed = [&] { return untaken_ > 0 || is_stopping_; };
    while (!is_stopping_) {
      RunTasks();
      const auto sleep_at = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 0; !is_needed() && std::chrono::steady_clock::now() < sleep_at; ++spins) {
        Relax(spins);
      }
      if (is_needed()) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      has_news_.wait(lock, is_needed);
      --sleepers_;
    }
  }

  std::atomic<bool> is_busy_{false};
  Task task_ = nullptr;
  void* context_ = nullptr;
  std::atomic<int64_t> untaken_{0};
  std::atomic<int64_t> unfinished_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> is_stopping_{false};
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::vector<Worker> workers_;  // Last, so that they stop before the rest goes.
};

}  // namespace frit::aot
