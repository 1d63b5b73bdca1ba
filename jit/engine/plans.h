#pragma once

#include <atomic>
#include <chrono>
#include <span>

#include "jit/engine/engine.h"

namespace frit {

// What one launcher has compiled, and when to compile what is missing. Thread-safe.
class Plans {
 public:
  // All must outlive it.
  Plans(const FrontEnd& front_end, Engine& engine, Compiler& compiler,
        std::shared_ptr<Families> families);
  ~Plans();

  // The entry has no result if it has yet to be compiled.
  absl::StatusOr<RefPtr<PlanEntry>> FindOrInsert(std::span<const ArgumentView> arguments);

  // Compiles now if a family makes that quick, and else now, later or not yet, as the compile mode
  // says, and returns whether the entry has its result. The launch that starts a background
  // compilation waits up to `patience` for it.
  bool HandleMiss(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience = {});

  // For a plan whose assumption was broken. It goes, and later ones assume nothing.
  void StopAssuming(const PlanEntry& plan);

 private:
  // A compilation that failed for want of memory, say, is tried again: at once, and then after
  // ever longer rests, as the want may last.
  bool IsDueForRetry(const PlanEntry& plan);
  bool CompileInBackground(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience);
  void Compile(PlanEntry& plan, ThreadPool* pool);

  const FrontEnd& front_end_;
  Compiler& compiler_;
  ThreadPool& pool_;  // For whoever waits for a plan.
  const CompileMode mode_;
  PlanCache plans_;
  const std::shared_ptr<Families> families_;
  std::atomic<bool> has_missed_{false};
  std::atomic<uint64_t> setbacks_{0};  // Launches that have met such a failure.
  std::atomic<bool> may_assume_{true};
};

// Whether a plan's error comes from the circumstances of a run and not from the program's own
// checks, so that running it uncompiled would not explain it.
bool IsCircumstantial(const absl::Status& error);

}  // namespace frit
