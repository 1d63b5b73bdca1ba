#include "codegen/cpu/runner.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

namespace frit::cpu {
namespace {

// Less work than this is done before its data would have reached another core.
constexpr int64_t kMinShareCycles = 5000;
// Enough that threads finish together when one runs slower.
constexpr int64_t kSharesPerThread = 16;
// What a team must save to repay waking its members.
constexpr int64_t kMinTeamCycles = 24000;
// Rather than wait through more serial work than this, a team breaks up.
constexpr int64_t kMaxWaitCycles = 400000;
constexpr int kMaxMembers = 256;
constexpr int kSpinsBeforeYield = 2000;

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

// Each member has the same part of every wave as its own, so that what it wrote is still in its
// cache when it reads it. Once that is done it takes from the far end of the others' parts. So no
// wave waits for a member to arrive, and one alone finishes the stretch.
class Runner::Team {
 public:
  Team(const Stretch& stretch, void* const* slots) : stretch_(stretch), slots_(slots) {
    for (int i = 0; i < stretch.members; ++i) parts_[i].taken = 0;
  }

  void Join() {
    const int member = arrivals_.fetch_add(1, std::memory_order_relaxed);
    int64_t goal = 0;
    uint32_t number = 0;
    for (const Batch& batch : stretch_.batches) {
      goal += batch.share_count();
      const int owners = std::min(stretch_.members, batch.share_count());
      for (int i = 0; member < owners && i < owners && !Reached(goal); ++i) {
        RunPart(batch, number, (member + i) % owners, owners, /*is_own=*/i == 0);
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

  void RunPart(const Batch& batch, uint32_t number, int owner, int owners, bool is_own) {
    const int begin = batch.share_count() * owner / owners;
    const int end = batch.share_count() * (owner + 1) / owners;
    const std::atomic_ref taken(parts_[owner].taken);
    int64_t finished = 0;
    uint64_t seen = taken.load(std::memory_order_relaxed);
    while (seen >> 32 <= number) {
      const uint64_t current = std::max(seen, uint64_t{number} << 32);
      const int front = begin + static_cast<int>((current >> 16) & kCountMask);
      const int back = end - static_cast<int>(current & kCountMask);
      if (front == back) break;
      const uint64_t next = current + (is_own ? kOneFromFront : 1);
      if (!taken.compare_exchange_weak(seen, next, std::memory_order_relaxed)) continue;
      batch.RunShare(is_own ? front : back - 1, slots_, &error_word_);
      ++finished;
      seen = next;
    }
    if (finished > 0) done_.fetch_add(finished, std::memory_order_release);
  }

  const Stretch& stretch_;
  void* const* slots_;
  uint32_t error_word_ = kNoFailedCheck;
  std::atomic<int> arrivals_{0};
  alignas(128) std::atomic<int64_t> done_{0};  // Shares, of all batches together.
  std::array<Part, kMaxMembers> parts_;
};

Runner::Batch Runner::CutIntoShares(const Wave& wave, std::span<const KernelFunction> kernels,
                                    int threads) {
  Batch batch{.shares = {0}};
  for (const PlanStep& step : wave) batch.cycles += step.work.cycles;
  const int64_t share_cycles =
      threads == 1 ? INT64_MAX
                   : std::max(kMinShareCycles, batch.cycles / (threads * kSharesPerThread));
  int64_t filled = 0;
  for (const PlanStep& step : wave) {
    int64_t pieces = std::clamp<int64_t>(step.work.cycles / share_cycles, 1, step.work.items);
    if (pieces > threads && pieces < step.work.items) pieces -= pieces % threads;
    const int64_t cycles = step.work.cycles / pieces;
    const auto boundary = [&](int64_t piece) {
      return (step.work.items / pieces * piece) + (step.work.items % pieces * piece / pieces);
    };
    for (int64_t piece = 0; piece < pieces; ++piece) {
      if (filled >= share_cycles) {
        batch.shares.push_back(batch.tasks.size());
        filled = 0;
      }
      batch.tasks.push_back({&step, kernels[step.kernel], boundary(piece), boundary(piece + 1)});
      filled += cycles;
    }
  }
  batch.shares.push_back(batch.tasks.size());
  return batch;
}

Runner::Runner(std::span<const Wave> waves, std::span<const KernelFunction> kernels, int threads) {
  threads = std::min(threads, kMaxMembers);
  int64_t serial_cycles = 0;
  for (const Wave& wave : waves) {
    Batch batch = CutIntoShares(wave, kernels, threads);
    const bool is_shared = batch.share_count() > 1;
    serial_cycles = is_shared ? 0 : serial_cycles + batch.cycles;
    const bool has_team = !stretches_.empty() && stretches_.back().members > 1;
    if (stretches_.empty() || (has_team ? serial_cycles > kMaxWaitCycles : is_shared)) {
      stretches_.emplace_back();
    }
    Stretch& stretch = stretches_.back();
    stretch.members = std::clamp(batch.share_count(), stretch.members, threads);
    stretch.batches.push_back(std::move(batch));
  }
  for (Stretch& stretch : stretches_) {
    int64_t shared_cycles = 0;
    for (const Batch& batch : stretch.batches) {
      if (batch.share_count() > 1) shared_cycles += batch.cycles;
    }
    if (shared_cycles < kMinTeamCycles) stretch.members = 1;
  }
}

void Runner::Batch::RunShare(int share, void* const* slots, uint32_t* error_word) const {
  std::array<void*, kMaxStepBuffers> buffers;
  for (size_t i = shares[share]; i < shares[share + 1]; ++i) {
    const Task& task = tasks[i];
    std::ranges::transform(task.step->buffers, buffers.begin(), [&](const BufferRef& buffer) {
      return static_cast<char*>(slots[buffer.slot]) + buffer.offset;
    });
    if (task.step->is_copy && buffers[0] == buffers[1]) continue;
    task.function(buffers.data(), task.step->parameters.data(), task.begin, task.end, error_word);
  }
}

uint32_t Runner::Run(void* const* slots, const ParallelFor& parallel_for) const {
  uint32_t error_word = kNoFailedCheck;
  for (const Stretch& stretch : stretches_) {
    if (stretch.members > 1) {
      Team team(stretch, slots);
      const auto join = [](void* erased, int64_t) { static_cast<Team*>(erased)->Join(); };
      parallel_for.run(parallel_for.pool, stretch.members, join, &team);
      if (team.error_word() != kNoFailedCheck) return team.error_word();
      continue;
    }
    for (const Batch& batch : stretch.batches) {
      for (int share = 0; share < batch.share_count(); ++share) {
        batch.RunShare(share, slots, &error_word);
      }
      if (error_word != kNoFailedCheck) return error_word;
    }
  }
  return error_word;
}

}  // namespace frit::cpu
