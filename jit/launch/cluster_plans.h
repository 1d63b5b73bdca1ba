#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/lowering/lowering_order.h"
#include "jit/launch/compiler.h"
#include "jit/launch/signature_churn.h"

namespace frit {

// The plans of one launch node, and when to compile those that are missing. Thread-safe.
class ClusterPlans {
 public:
  // All must outlive it. Whoever waits for a plan has `pool` to compile it with.
  ClusterPlans(std::string name, const Cluster& cluster, ClusterCompiler& compiler,
               ThreadPool& pool, std::vector<std::string> input_names = {});
  ~ClusterPlans();

  // Whether plans are for another machine, and must not be run.
  bool only_compiles() const { return !compiler_.flags().arch.empty(); }

  // The entry has no result if it has yet to be compiled.
  absl::StatusOr<RefPtr<PlanEntry>> FindOrInsert(std::span<const ArgumentView> arguments);

  // Compiles now, later or not yet, as the compile mode says, and returns whether the entry has
  // its result. The launch that starts a background compilation waits up to `patience` for it.
  bool HandleMiss(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience = {});

  // Tells the user, once, that the cluster runs uncompiled.
  void WarnOfFailure(const absl::Status& failure);

 private:
  // A compilation that failed for want of memory, say, is tried again: at once, and then after
  // ever longer rests, as the want may last.
  bool IsDueForRetry(const PlanEntry& plan);
  // A cluster's first `eager` signatures are compiled at once, and the others only when they come
  // again, so that one whose shapes never repeat stops costing compilations.
  bool IsWorthCompiling(int misses, int eager);
  bool CompileInBackground(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience);
  void Compile(PlanEntry& plan, ThreadPool* pool);
  absl::StatusOr<const LoweringOrder*> Order();

  const std::string name_;
  const Cluster& cluster_;
  ClusterCompiler& compiler_;
  ThreadPool& pool_;
  const CompileMode mode_;
  PlanCache plans_;
  SignatureChurn churn_;
  std::mutex order_mutex_;
  std::optional<LoweringOrder> order_;  // Made for the first plan.
  std::atomic<int64_t> signatures_{0};
  std::atomic<uint64_t> setbacks_{0};  // Launches that have met such a failure.
  std::atomic<bool> has_warned_{false};
};

// Whether a plan's error comes from the circumstances of a run and not from the graph's own checks,
// so that running the graph again would not explain it.
bool IsCircumstantial(const absl::Status& error);

}  // namespace frit
