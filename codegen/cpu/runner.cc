#include "codegen/cpu/runner.h"

#include <algorithm>
#include <array>

namespace frit::cpu {
namespace {

// Less work than this is done before another thread would have joined in.
constexpr int64_t kMinShareCycles = 12000;
// Enough that threads finish together when one starts late.
constexpr int64_t kSharesPerThread = 12;

}  // namespace

Runner::Runner(std::span<const Wave> waves, std::span<const KernelFunction> kernels, int threads) {
  for (const Wave& wave : waves) {
    int64_t total = 0;
    for (const PlanStep& step : wave) total += step.work.cycles;
    const int64_t share_cycles =
        threads == 1 ? INT64_MAX : std::max(kMinShareCycles, total / (threads * kSharesPerThread));

    Batch& batch = batches_.emplace_back();
    batch.shares = {0};
    int64_t filled = 0;
    for (const PlanStep& step : wave) {
      int64_t pieces = std::max<int64_t>(step.work.cycles / share_cycles, 1);
      if (pieces > threads) pieces -= pieces % threads;
      pieces = std::min(pieces, step.work.items);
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
    is_parallel_ = is_parallel_ || batch.shares.size() > 2;
  }
}

void Runner::RunShare(const Batch& batch, int64_t share, void* const* slots, uint32_t* error_word) {
  std::array<void*, kMaxStepBuffers> buffers;
  for (size_t i = batch.shares[share]; i < batch.shares[share + 1]; ++i) {
    const Task& task = batch.tasks[i];
    std::ranges::transform(task.step->buffers, buffers.begin(), [&](const BufferRef& buffer) {
      return static_cast<char*>(slots[buffer.slot]) + buffer.offset;
    });
    if (task.step->is_copy && buffers[0] == buffers[1]) continue;
    task.function(buffers.data(), task.step->parameters.data(), task.begin, task.end, error_word);
  }
}

uint32_t Runner::Run(void* const* slots, const ParallelFor& parallel_for) const {
  struct Context {
    const Batch* batch;
    void* const* slots;
    uint32_t error_word;
  } context{nullptr, slots, kNoFailedCheck};
  const auto run_share = [](void* erased, int64_t share) {
    auto& run = *static_cast<Context*>(erased);
    RunShare(*run.batch, share, run.slots, &run.error_word);
  };
  for (const Batch& batch : batches_) {
    context.batch = &batch;
    const int64_t shares = std::ssize(batch.shares) - 1;
    if (shares == 1) {
      run_share(&context, 0);
    } else {
      parallel_for.run(parallel_for.pool, shares, run_share, &context);
    }
    if (context.error_word != kNoFailedCheck) break;
  }
  return context.error_word;
}

}  // namespace frit::cpu
