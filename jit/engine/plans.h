#pragma once

#include <atomic>
#include <chrono>
#include <span>

#include "jit/engine/engine.h"
#include "jit/engine/signature_churn.h"

namespace frit {

// What one launcher has compiled, and when to compile what is missing. Thread-safe.
class Plans {
 public:
  // All must outlive it.
  Plans(const FrontEnd& front_end, Engine& engine, Compiler& compiler);
  ~Plans();

  // The entry has no result if it has yet to be compiled.
  absl::StatusOr<RefPtr<PlanEntry>> FindOrInsert(std::span<const ArgumentView> arguments);

  // Compiles now, later or not yet, as the compile mode says, and returns whether the entry has
  // its result. The launch that starts a background compilation waits up to `patience` for it.
  bool HandleMiss(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience = {});

  // For a plan whose assumption was broken. It goes, and later ones assume nothing.
  void StopAssuming(const PlanEntry& plan);

 private:
  // A compilation that failed for want of memory, say, is tried again: at once, and then after
  // ever longer rests, as the want may last.
  bool IsDueForRetry(const PlanEntry& plan);
  // A cluster's first `eager` signatures are compiled at once, and the others only when they come
  // again, so that one whose shapes never repeat stops costing compilations.
  bool IsWorthCompiling(int misses, int eager);
  bool CompileInBackground(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience);
  void Compile(PlanEntry& plan, ThreadPool* pool);

  const FrontEnd& front_end_;
  Compiler& compiler_;
  ThreadPool& pool_;  // For whoever waits for a plan.
  const CompileMode mode_;
  PlanCache plans_;
  SignatureChurn churn_;
  std::atomic<int64_t> signatures_{0};
  std::atomic<uint64_t> setbacks_{0};  // Launches that have met such a failure.
  std::atomic<bool> may_assume_{true};
};

// Whether a plan's error comes from the circumstances of a run and not from the program's own
// checks, so that running it uncompiled would not explain it.
bool IsCircumstantial(const absl::Status& error);

}  // namespace frit
