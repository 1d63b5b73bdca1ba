#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"

namespace frit {

// Work that ThreadPool::RunTasks waits for.
class TaskGroup {
 public:
  // May be called from the group's own tasks. `task` runs under ScopedFloatMode.
  virtual void Spawn(std::function<void()> task) = 0;

 protected:
  ~TaskGroup() = default;
};

// The threads that a session may use, as a TBB arena. The calling thread counts as one of them.
class ThreadPool {
 public:
  // Zero means as many as the CPUs that this process may use.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const;

  // Calls `task` for each of 0 to `count` - 1 under ScopedFloatMode, and returns when all are
  // done. While it waits, the caller takes no unrelated work, so it may hold locks.
  void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> task);

  // Calls `start`, and returns when all that it spawned is done, waiting as ParallelFor does.
  // `start` gets null if no other thread could help.
  void RunTasks(absl::FunctionRef<void(TaskGroup*)> start);

 private:
  struct Arena;
  // Makes a new one in the child of a fork.
  Arena& arena();

  std::atomic<Arena*> arena_;  // Owned, unless it is an ancestor process's.
};

}  // namespace frit
