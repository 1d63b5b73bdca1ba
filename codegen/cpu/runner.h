#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/plan/step.h"

// Runs a plan's waves on a CPU. It needs only the standard library.
namespace frit::cpu {

// Does work items `begin` to `end` - 1, of which there is at least one.
using KernelFunction = void (*)(void* const* buffers, const int64_t* parameters, int64_t begin,
                                int64_t end, uint32_t* error_word);

// The host's threads: calls `task(context, i)` for each i below `count`, with denormals flushed,
// and returns when all are done. The calls need not run at the same time.
struct ParallelFor {
  void (*run)(void* pool, int64_t count, void (*task)(void* context, int64_t i), void* context);
  void* pool;
};

class Runner {
 public:
  // The waves must outlive it. `threads` decides how work is cut up, and never the results.
  Runner(std::span<const Wave> waves, std::span<const KernelFunction> kernels, int threads);

  // Stops after a wave in which a check failed, and returns the error word. Allocates nothing.
  uint32_t Run(void* const* slots, const ParallelFor& parallel_for) const;

 private:
  // A range of one step's items, or of the stripes of a chain.
  struct Task {
    std::span<const PlanStep> steps;
    int64_t begin;
    int64_t end;
  };
  struct Batch {
    std::vector<Task> tasks;
    // Where each share of the tasks starts, and last where they end. A share is one thread's turn.
    std::vector<size_t> shares;
    int64_t cycles = 0;

    int share_count() const { return static_cast<int>(shares.size()) - 1; }
  };
  // Consecutive batches that one team of threads goes through without leaving.
  struct Stretch {
    std::vector<Batch> batches;
    int members = 1;
  };
  class Member;
  class Team;

  Batch CutIntoShares(std::span<const std::span<const PlanStep>> chains) const;

  int threads_;
  std::vector<KernelFunction> kernels_;
  std::vector<Stretch> stretches_;
};

}  // namespace frit::cpu
