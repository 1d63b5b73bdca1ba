#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "runtime/program/step.h"

// Runs a plan's waves on a CPU. Ahead-of-time builds carry this file, so it is all inline, and
// needs only the standard library.
namespace frit::cpu {

// While a product is on its last block of weights, it fetches the first that its thread needs next.
struct Lookahead {
  int64_t first_item = INT64_MAX;
  int64_t bytes_per_item = 0;
  const char* address = nullptr;
};

// Does work items `begin` to `end` - 1, of which there is at least one.
using KernelFunction = void (*)(void* const* buffers, const int64_t* parameters, int64_t begin,
                                int64_t end, uint32_t* error_word, const Lookahead* lookahead);

// The host's threads: calls `task(context, i)` for each i below `count`, with denormals flushed,
// and returns when all are done. The calls need not run at the same time.
struct ParallelFor {
  void (*run)(void* pool, int64_t count, void (*task)(void* context, int64_t i), void* context);
  void* pool;
};

// Asked after about every kCyclesBetweenPolls of work, on any thread. Once it says so, the run ends
// with kInterrupted, and its outputs half written.
struct Interrupt {
  bool (*is_due)(const void* context) = nullptr;
  const void* context = nullptr;
};

class Runner {
 public:
  // The waves and the kernels must outlive it. `threads` decides how work is cut up, and never the
  // results.
  Runner(std::span<const Wave> waves, std::span<const KernelFunction> kernels, int threads);

  // Stops after a wave in which a check failed, and returns the error word. Allocates nothing.
  uint32_t Run(void* const* slots, const ParallelFor& parallel_for,
               const Interrupt& interrupt = {}) const;

  // The runner to use for these slots. Only they tell whether the plan's updates are in place, and
  // if all are, their copies are no reason to cut up work or wake a thread.
  const Runner& For(void* const* slots) const;

  // Of the work for which it would ask for other threads.
  int64_t shared_cycles() const { return shared_cycles_; }

 private:
  // A range of one step's items, or of the stripes of a chain.
  struct Task {
    std::span<const PlanStep> steps;
    int64_t begin;
    int64_t end;
    int64_t cycles;
    Lookahead lookahead = {};  // Without its address, which is `next_weights`.
    BufferRef next_weights = {};
  };
  struct Batch {
    std::vector<Task> tasks;
    // Where each share of the tasks starts, and last where they end. A share is one thread's turn.
    std::vector<size_t> shares;
    int64_t cycles = 0;

    int share_count() const { return static_cast<int>(shares.size()) - 1; }
    int FirstShareOf(int owner, int owners) const { return share_count() * owner / owners; }
  };
  // Consecutive batches that one team of threads goes through without leaving.
  struct Stretch {
    std::vector<Batch> batches;
    int members = 1;
    int64_t shared_cycles = 0;
  };
  class Member;
  class Team;

  Batch CutIntoShares(std::span<const std::span<const PlanStep>> chains) const;
  void PlanLookaheads();
  static void LookAhead(std::span<Task> tasks, const Task& next);
  void PlanWithoutCopies(std::span<const Wave> waves);

  int threads_;
  std::span<const KernelFunction> kernels_;
  std::vector<Stretch> stretches_;
  int64_t shared_cycles_ = 0;

  std::vector<const PlanStep*> copies_;
  std::vector<Wave> in_place_waves_;
  std::unique_ptr<Runner> in_place_;  // Null if the copies are too small to matter.
};

// Less work than this is done before its data would have reached another core.
inline constexpr int64_t kMinShareCycles = 5000;
// Enough that threads finish together when one runs slower.
inline constexpr int64_t kSharesPerThread = 16;
// What a team must save to repay waking its members.
inline constexpr int64_t kMinTeamCycles = 24000;
// Rather than wait through more serial work than this, a team breaks up.
inline constexpr int64_t kMaxWaitCycles = 400000;
// Giving up the CPU may cost a time slice on a busy machine, which only a team this long risks.
inline constexpr int64_t kMinCyclesToYield = 4000000;
// With fewer, the stripes would not share out evenly.
inline constexpr int64_t kMinWindowsPerThread = 2;
inline constexpr int64_t kCyclesBetweenPolls = 1000000;
// Past this, one call of a kernel takes in no further task, so that interrupts are still heard.
inline constexpr int64_t kMostJoinedCycles = 4000000;
inline constexpr int kMaxMembers = 256;
inline constexpr int kSpinsBeforeYield = 2000;

inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

using Chain = std::span<const PlanStep>;

// The memory that one thread needs for a step's handoff. A multiple of a cache line.
inline int64_t WindowBytes(const PlanStep& step) {
  int64_t bytes = 0;
  for (const Stripe& stripe : step.stripes)
    bytes = std::max(bytes, stripe.end_byte - stripe.first_byte);
  return (bytes + 63) & -64;
}

// Each thread's window lies in the memory that the whole value would have had.
inline bool HasRoomFor(Chain chain, int threads) {
  return std::ranges::all_of(chain.first(chain.size() - 1), [&](const PlanStep& step) {
    return WindowBytes(step) * threads * kMinWindowsPerThread <= step.handoff.bytes;
  });
}

// What runs together, and then what must follow it: the later steps of chains that are too short
// for so many threads.
inline std::vector<std::vector<Chain>> ArrangeWave(const Wave& wave, int threads) {
  std::vector<std::vector<Chain>> rounds(1);
  for (size_t first = 0, last = 0; last < wave.size(); ++last) {
    if (wave[last].handoff.from >= 0 && last + 1 < wave.size()) continue;
    const Chain chain = std::span(wave).subspan(first, last + 1 - first);
    first = last + 1;
    if (HasRoomFor(chain, threads)) {
      rounds[0].push_back(chain);
      continue;
    }
    rounds.resize(std::max(rounds.size(), chain.size()));
    for (size_t i = 0; i < chain.size(); ++i) rounds[i].push_back(chain.subspan(i, 1));
  }
  return rounds;
}

// One thread's part in one run.
class Runner::Member {
 public:
  Member(const Runner& runner, void* const* slots, const Interrupt& interrupt, uint32_t* error_word,
         int number)
      : runner_(runner),
        slots_(slots),
        interrupt_(interrupt),
        error_word_(error_word),
        number_(number) {}

  void RunShares(const Batch& batch, int first, int end) {
    for (size_t i = batch.shares[first]; i < batch.shares[end];) {
      // A kernel does better with one long range, as a product that packs its blocks does.
      Task task = batch.tasks[i++];
      for (; i < batch.shares[end] && batch.tasks[i].begin == task.end &&
             task.cycles < kMostJoinedCycles;
           ++i) {
        task.end = batch.tasks[i].end;
        task.cycles += batch.tasks[i].cycles;
      }
      if (interrupt_.is_due != nullptr && IsInterruptedBefore(task)) return;
      if (task.steps.size() > 1) {
        for (int64_t stripe = task.begin; stripe < task.end; ++stripe)
          RunStripe(task.steps, stripe);
        continue;
      }
      Locate(task.steps[0]);
      if (task.lookahead.bytes_per_item > 0) task.lookahead.address = AddressOf(task.next_weights);
      if (!task.steps[0].is_copy || buffers_[0] != buffers_[1])
        Call(task.steps[0], task.begin, task.end, task.lookahead);
    }
  }

 private:
  bool IsInterruptedBefore(const Task& task) {
    unpolled_cycles_ += task.cycles;
    if (unpolled_cycles_ < kCyclesBetweenPolls) return false;
    if (!interrupt_.is_due(interrupt_.context)) {
      unpolled_cycles_ = 0;
      return false;
    }
    uint32_t expected = kNoFailedCheck;
    std::atomic_ref(*error_word_).compare_exchange_strong(expected, kInterrupted);
    return true;
  }

  char* AddressOf(const BufferRef& buffer) const {
    return static_cast<char*>(slots_[buffer.slot]) + buffer.offset;
  }

  void Locate(const PlanStep& step) {
    std::ranges::transform(step.buffers, buffers_.begin(),
                           [&](const BufferRef& buffer) { return AddressOf(buffer); });
  }

  // UBSan would look for a signature just before the kernel, where nothing may be mapped.
#ifdef __clang__
  [[clang::no_sanitize("function")]]
#endif
  void Call(const PlanStep& step, int64_t begin, int64_t end, const Lookahead& lookahead = {}) {
    runner_.kernels_[step.kernel](buffers_.data(), step.parameters.data(), begin, end, error_word_,
                                  &lookahead);
  }

  // Straight after the stripe before, what the two share is moved rather than made again.
  void RunStripe(Chain chain, int64_t number) {
    const bool continues = last_chain_ == chain.data() && last_stripe_ == number - 1;
    last_chain_ = chain.data();
    last_stripe_ = number;
    void* handed = nullptr;
    for (size_t i = 0; i < chain.size(); ++i) {
      const PlanStep& step = chain[i];
      const Stripe& stripe = step.stripes[number];
      int64_t begin = stripe.begin;
      Locate(step);
      if (i > 0) buffers_[chain[i - 1].handoff.to] = handed;
      if (step.handoff.from >= 0) {
        char* window =
            static_cast<char*>(buffers_[step.handoff.from]) + (number_ * WindowPitch(step));
        if (continues && step.stripes[number - 1].end > begin) {
          const Stripe& before = step.stripes[number - 1];
          std::memmove(window, window + (stripe.first_byte - before.first_byte),
                       before.end_byte - stripe.first_byte);
          begin = before.end;
        }
        // Kernels index the whole value, so they are told where it would start.
        handed = buffers_[step.handoff.from] = window - stripe.first_byte;
      }
      if (begin < stripe.end) Call(step, begin, stripe.end);
    }
  }

  int64_t WindowPitch(const PlanStep& step) const {
    return (step.handoff.bytes / runner_.threads_) & -64;
  }

  const Runner& runner_;
  void* const* slots_;
  const Interrupt& interrupt_;
  uint32_t* error_word_;
  int number_;
  int64_t unpolled_cycles_ = 0;
  const PlanStep* last_chain_ = nullptr;
  int64_t last_stripe_ = 0;
  std::array<void*, kMaxStepBuffers> buffers_;
};

// Each member has the same part of every wave as its own, so that what it wrote is still in its
// cache when it reads it. Once that is done it takes from the far end of the others' parts. So no
// wave waits for a member to arrive, and one alone finishes the stretch.
class Runner::Team {
 public:
  Team(const Runner& runner, const Stretch& stretch, void* const* slots, const Interrupt& interrupt)
      : runner_(runner), stretch_(stretch), slots_(slots), interrupt_(interrupt) {
    for (int i = 0; i < stretch.members; ++i) parts_[i].taken = 0;
  }

  void Join() {
    const int seat = arrivals_.fetch_add(1, std::memory_order_relaxed);
    // A member that was woken on this CPU would otherwise not start until this slice ends.
    if (seat == 0 && stretch_.shared_cycles >= kMinCyclesToYield) std::this_thread::yield();
    Member member(runner_, slots_, interrupt_, &error_word_, seat);
    int64_t goal = 0;
    uint32_t number = 0;
    for (const Batch& batch : stretch_.batches) {
      goal += batch.share_count();
      const int owners = std::min(stretch_.members, batch.share_count());
      for (int i = 0; seat < owners && i < owners && !Reached(goal); ++i) {
        RunPart(member, batch, number, (seat + i) % owners, owners, /*is_own=*/i == 0);
      }
      for (int spins = 0; !Reached(goal); ++spins) {
        // Whoever fails a check finishes that wave, but a member that comes late need not.
        if (HasFailed()) return;
        spins < kSpinsBeforeYield ? Pause() : std::this_thread::yield();
      }
      if (HasFailed()) return;
      ++number;
    }
  }

  uint32_t error_word() const { return error_word_; }

 private:
  // The batch's number, and how many shares have been taken from the front and from the back.
  struct alignas(128) Part {
    uint64_t taken;
  };
  static constexpr uint64_t kOneFromFront = uint64_t{1} << 16;
  static constexpr uint64_t kCountMask = kOneFromFront - 1;

  bool Reached(int64_t goal) const { return done_.load(std::memory_order_acquire) >= goal; }
  bool HasFailed() {
    return std::atomic_ref(error_word_).load(std::memory_order_relaxed) != kNoFailedCheck;
  }

  void RunPart(Member& member, const Batch& batch, uint32_t number, int owner, int owners,
               bool is_own) {
    const int begin = batch.FirstShareOf(owner, owners);
    const int end = batch.FirstShareOf(owner + 1, owners);
    const std::atomic_ref taken(parts_[owner].taken);
    int64_t finished = 0;
    uint64_t seen = taken.load(std::memory_order_relaxed);
    while (seen >> 32 <= number) {
      const uint64_t current = std::max(seen, uint64_t{number} << 32);
      const int front = begin + static_cast<int>((current >> 16) & kCountMask);
      const int back = end - static_cast<int>(current & kCountMask);
      if (front == back) break;
      // Half of what is left still leaves the others enough to even out.
      const int count = is_own ? (back - front + 1) / 2 : 1;
      const uint64_t next = current + (is_own ? count * kOneFromFront : 1);
      if (!taken.compare_exchange_weak(seen, next, std::memory_order_relaxed)) continue;
      const int first = is_own ? front : back - 1;
      member.RunShares(batch, first, first + count);
      finished += count;
      seen = next;
    }
    if (finished > 0) done_.fetch_add(finished, std::memory_order_release);
  }

  const Runner& runner_;
  const Stretch& stretch_;
  void* const* slots_;
  const Interrupt& interrupt_;
  uint32_t error_word_ = kNoFailedCheck;
  std::atomic<int> arrivals_{0};
  alignas(128) std::atomic<int64_t> done_{0};  // Shares, of all batches together.
  std::array<Part, kMaxMembers> parts_;
};

inline Runner::Batch Runner::CutIntoShares(std::span<const Chain> chains) const {
  const auto cycles_of = [](Chain chain) {
    int64_t cycles = 0;
    for (const PlanStep& step : chain) cycles += step.work.cycles;
    return cycles;
  };
  Batch batch{.tasks = {}, .shares = {0}};
  for (const Chain chain : chains) batch.cycles += cycles_of(chain);
  const int64_t share_cycles =
      threads_ == 1 ? INT64_MAX
                    : std::max(kMinShareCycles, batch.cycles / (threads_ * kSharesPerThread));
  int64_t filled = 0;
  for (const Chain chain : chains) {
    const int64_t items = chain.size() > 1 ? std::ssize(chain[0].stripes) : chain[0].work.items;
    int64_t pieces = std::clamp<int64_t>(cycles_of(chain) / share_cycles, 1, items);
    if (pieces > threads_ && pieces < items) pieces -= pieces % threads_;
    const auto boundary = [&](int64_t piece) {
      return (items / pieces * piece) + (items % pieces * piece / pieces);
    };
    for (int64_t piece = 0; piece < pieces; ++piece) {
      if (filled >= share_cycles) {
        batch.shares.push_back(batch.tasks.size());
        filled = 0;
      }
      batch.tasks.push_back(
          {chain, boundary(piece), boundary(piece + 1), cycles_of(chain) / pieces});
      filled += batch.tasks.back().cycles;
    }
  }
  batch.shares.push_back(batch.tasks.size());
  return batch;
}

inline Runner::Runner(std::span<const Wave> waves, std::span<const KernelFunction> kernels,
                      int threads)
    : threads_(std::min(threads, kMaxMembers)), kernels_(kernels) {
  int64_t serial_cycles = 0;
  for (const Wave& wave : waves) {
    for (const std::vector<Chain>& chains : ArrangeWave(wave, threads_)) {
      Batch batch = CutIntoShares(chains);
      const bool is_shared = batch.share_count() > 1;
      serial_cycles = is_shared ? 0 : serial_cycles + batch.cycles;
      const bool has_team = !stretches_.empty() && stretches_.back().members > 1;
      if (stretches_.empty() || (has_team ? serial_cycles > kMaxWaitCycles : is_shared)) {
        stretches_.emplace_back();
      }
      Stretch& stretch = stretches_.back();
      stretch.members = std::clamp(batch.share_count(), stretch.members, threads_);
      stretch.batches.push_back(std::move(batch));
    }
  }
  for (Stretch& stretch : stretches_) {
    for (const Batch& batch : stretch.batches) {
      if (batch.share_count() > 1) stretch.shared_cycles += batch.cycles;
    }
    if (stretch.shared_cycles < kMinTeamCycles) stretch.members = 1;
    if (stretch.members > 1) shared_cycles_ += stretch.shared_cycles;
  }
  PlanLookaheads();
  PlanWithoutCopies(waves);
}

// `tasks` are one thread's part of one step.
inline void Runner::LookAhead(std::span<Task> tasks, const Task& next) {
  const int64_t block_items = tasks[0].steps[0].work.weights.items;
  const int64_t end = tasks.back().end;
  const int64_t first = std::max(tasks[0].begin, (end - 1) / block_items * block_items);
  const WeightBlocks& blocks = next.steps[0].work.weights;
  BufferRef place = next.steps[0].buffers[blocks.buffer];
  place.offset += (next.begin / blocks.batch_items * blocks.batch_bytes) +
                  (next.begin / blocks.items % blocks.count * blocks.bytes);
  for (Task& task : tasks) {
    task.lookahead = {.first_item = first, .bytes_per_item = blocks.bytes / (end - first)};
    task.next_weights = place;
  }
}

inline void Runner::PlanLookaheads() {
  std::vector<std::span<Task>> latest;  // Of each member, with weights.
  for (Stretch& stretch : stretches_) {
    for (Batch& batch : stretch.batches) {
      const int owners = std::min(stretch.members, batch.share_count());
      for (int owner = 0; owner < owners; ++owner) {
        auto task = batch.tasks.begin() + batch.shares[batch.FirstShareOf(owner, owners)];
        const auto end = batch.tasks.begin() + batch.shares[batch.FirstShareOf(owner + 1, owners)];
        while (task != end) {
          const auto first = task;
          while (task != end && task->steps.data() == first->steps.data()) ++task;
          if (first->steps.size() > 1 || first->steps[0].work.weights.buffer < 0) continue;
          latest.resize(threads_);
          if (!latest[owner].empty()) LookAhead(latest[owner], *first);
          latest[owner] = {first, task};
        }
      }
    }
  }
}

inline void Runner::PlanWithoutCopies(std::span<const Wave> waves) {
  int64_t saved_cycles = 0;
  const auto is_alone = [](const Wave& wave, size_t i) {
    return wave[i].handoff.from < 0 && (i == 0 || wave[i - 1].handoff.from < 0);
  };
  for (const Wave& wave : waves) {
    for (size_t i = 0; i < wave.size(); ++i) {
      if (!wave[i].is_copy || !is_alone(wave, i)) continue;
      copies_.push_back(&wave[i]);
      saved_cycles += wave[i].work.cycles;
    }
  }
  if (saved_cycles < kMinShareCycles) return;
  for (const Wave& wave : waves) {
    Wave kept;
    for (size_t i = 0; i < wave.size(); ++i) {
      if (!wave[i].is_copy || !is_alone(wave, i)) kept.push_back(wave[i]);
    }
    if (!kept.empty()) in_place_waves_.push_back(std::move(kept));
  }
  in_place_ = std::make_unique<Runner>(in_place_waves_, kernels_, threads_);
}

inline const Runner& Runner::For(void* const* slots) const {
  if (in_place_ == nullptr) return *this;
  const auto address = [&](const BufferRef& buffer) {
    return static_cast<char*>(slots[buffer.slot]) + buffer.offset;
  };
  const auto is_idle = [&](const PlanStep* copy) {
    return address(copy->buffers[0]) == address(copy->buffers[1]);
  };
  return std::ranges::all_of(copies_, is_idle) ? *in_place_ : *this;
}

inline uint32_t Runner::Run(void* const* slots, const ParallelFor& parallel_for,
                            const Interrupt& interrupt) const {
  uint32_t error_word = kNoFailedCheck;
  Member alone(*this, slots, interrupt, &error_word, 0);
  for (const Stretch& stretch : stretches_) {
    if (stretch.members > 1) {
      Team team(*this, stretch, slots, interrupt);
      const auto join = [](void* erased, int64_t) { static_cast<Team*>(erased)->Join(); };
      parallel_for.run(parallel_for.pool, stretch.members, join, &team);
      if (team.error_word() != kNoFailedCheck) return team.error_word();
      continue;
    }
    for (const Batch& batch : stretch.batches) {
      alone.RunShares(batch, 0, batch.share_count());
      if (error_word != kNoFailedCheck) return error_word;
    }
  }
  return error_word;
}

}  // namespace frit::cpu
