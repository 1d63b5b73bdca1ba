#include "runtime/device/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "runtime/base/cgroup.h"
#include "runtime/program/float_mode.h"

#ifdef FRIT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace frit {
namespace {

// ThreadSanitizer cannot see the order that TBB keeps, so it skips this file and is told here.
class Handover {
 public:
#ifdef FRIT_THREAD_SANITIZER
  void Give() { __tsan_release(this); }
  void Take() { __tsan_acquire(this); }
#else
  void Give() {}
  void Take() {}
#endif
};

// TBB knows the affinity mask, but not the quota. Threads beyond that would only be throttled.
int UsableCpus() { return std::min(tbb::info::default_concurrency(), OwnCgroupLimits().cpus); }

// How many forks lie between this process and the one that made the first pool.
int Forks() {
  static int forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });  // Which gives zero.
  return forks;
}

// After a fork, TBB still counts on workers that are gone, and starts no others. These threads take
// their place: whoever waits in an arena does its tasks meanwhile, and sleeps when it has none.
class StandInWorkers {
 public:
  StandInWorkers(tbb::task_arena& arena, int count) : shifts_(count) {
    for (Shift& shift : shifts_) {
      arena.execute([&] { shift.end = shift.group.defer([] {}); });
      shift.thread = std::jthread([&] { arena.execute([&] { shift.group.wait(); }); });
    }
  }

 private:
  // The task is never run. Destroying it ends the wait, and then the thread is joined.
  struct Shift {
    tbb::task_group group;
    std::jthread thread;
    tbb::task_handle end;
  };

  std::vector<Shift> shifts_;
};

// The thread that shares out some work. Linux may wake a worker on that thread's CPU while another
// is idle, above all in a virtual machine, and take milliseconds to part them.
class Caller {
 public:
  // Moves this thread to another CPU if it is a worker on the caller's. It is not pinned there.
  void StepAside() const {
    if (cpu_ < 0 || std::this_thread::get_id() == thread_ || sched_getcpu() != cpu_) return;
    if (has_moved_one_.exchange(true, std::memory_order_relaxed)) return;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
    cpu_set_t others = allowed;
    CPU_CLR(cpu_, &others);
    if (sched_setaffinity(0, sizeof(others), &others) != 0) return;
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }

 private:
  const std::thread::id thread_ = std::this_thread::get_id();
  const int cpu_ = sched_getcpu();
  // With more threads than CPUs, further moves would only cost time.
  mutable std::atomic<bool> has_moved_one_ = false;
};

// Marks this thread as working in an arena, and sets its float mode, which TBB replaces on entry.
class Membership {
 public:
  explicit Membership(const void* arena) : outer_(std::exchange(current_, arena)) {}
  ~Membership() { current_ = outer_; }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  static bool IsIn(const void* arena) { return current_ == arena; }

 private:
  static inline thread_local const void* current_ = nullptr;
  const void* outer_;
  ScopedFloatMode float_mode_;
};

class ArenaTaskGroup final : public TaskGroup {
 public:
  explicit ArenaTaskGroup(const void* arena) : arena_(arena) {}

  void Spawn(std::function<void()> task) override {
    Job job{*this, std::move(task)};
    started_.Give();
    group_.run(std::move(job));
  }
  void Wait() {
    group_.wait();
    finished_.Take();
  }

 private:
  struct Job {
    void operator()() const {
      group.started_.Take();
      const Membership membership(group.arena_);
      std::exchange(task, nullptr)();  // What it captured goes before anyone hears that it is done.
      group.finished_.Give();
    }

    ArenaTaskGroup& group;
    mutable std::function<void()> task;
  };

  const void* arena_;
  Handover started_;
  Handover finished_;
  tbb::task_group group_;
};

}  // namespace

// A caller that finds an arena full would wait for its members, which may be waiting for a lock
// that it holds. So beside its `threads` - 1 workers the arena has a seat for each of `threads`
// callers, and any further caller works alone: by then every core is busy anyway.
struct ThreadPool::Arena {
  explicit Arena(int thread_count)
      : threads(thread_count), arena(2 * threads - 1, forks == 0 ? threads : 2 * threads - 1) {
    if (forks == 0 && threads > tbb::info::default_concurrency()) {
      oversubscription.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
  }

  // Returns false, without running `work`, if this thread has to work alone.
  bool TryRunInside(absl::FunctionRef<void()> work) {
    if (threads == 1) return false;
    if (Membership::IsIn(this)) {
      work();
      return true;
    }
    if (forks > 0) std::call_once(staffed, [this] { stand_ins.emplace(arena, threads - 1); });
    const bool has_seat = callers.fetch_add(1, std::memory_order_acquire) < threads;
    const absl::Cleanup leave = [this] { callers.fetch_sub(1, std::memory_order_release); };
    if (has_seat) {
      arena.execute([&] {
        const Membership membership(this);
        work();
      });
    }
    return has_seat;
  }

  bool TryRunIsolated(absl::FunctionRef<void()> work) {
    return TryRunInside([&] { tbb::this_task_arena::isolate(work); });
  }

  const int forks = Forks();
  const int threads;
  std::optional<tbb::global_control> oversubscription;
  tbb::task_arena arena;
  std::atomic<int> callers{0};
  std::once_flag staffed;
  std::optional<StandInWorkers> stand_ins;
};

ThreadPool::ThreadPool(int threads) : arena_(new Arena(threads > 0 ? threads : UsableCpus())) {}

ThreadPool::~ThreadPool() {
  if (const Arena* arena = arena_; arena->forks == Forks()) delete arena;
}

ThreadPool::Arena& ThreadPool::arena() {
  Arena* current = arena_.load(std::memory_order_acquire);
  if (current->forks == Forks()) return *current;
  auto fresh = std::make_unique<Arena>(current->threads);
  return arena_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

int ThreadPool::size() const { return arena_.load()->threads; }

void ThreadPool::ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  using Range = tbb::blocked_range<int64_t>;
  Arena& own = arena();
  // Halving down to single tasks balances the load, and tends to leave each thread the same
  // stretch of consecutive loops, which is then still in its cache.
  const auto share = [&] {
    const Caller caller;
    Handover started;
    Handover finished;
    started.Give();
    tbb::parallel_for(
        Range(0, count),
        [&](const Range& range) {
          const Membership membership(&own);
          started.Take();
          caller.StepAside();
          for (int64_t i = range.begin(); i < range.end(); ++i) task(i);
          finished.Give();
        },
        tbb::simple_partitioner());
    finished.Take();
  };
  if (count > 1 && own.TryRunIsolated(share)) return;
  const ScopedFloatMode float_mode;
  for (int64_t i = 0; i < count; ++i) task(i);
}

void ThreadPool::RunTasks(absl::FunctionRef<void(TaskGroup*)> start) {
  Arena& own = arena();
  const bool shared = own.TryRunIsolated([&] {
    ArenaTaskGroup group(&own);
    start(&group);
    group.Wait();
  });
  if (!shared) start(nullptr);
}

}  // namespace frit
