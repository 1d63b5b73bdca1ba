#include "jit/launch/cluster_plans.h"

#include <bit>
#include <future>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/plan/plan.h"
#include "jit/diagnostics/warning.h"
#include "jit/launch/background_compiler.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr int kEagerBackgroundSignatures = 64;

}  // namespace

ClusterPlans::ClusterPlans(std::string name, const Cluster& cluster, ClusterCompiler& compiler,
                           ThreadPool& pool, std::vector<std::string> input_names)
    : name_(std::move(name)),
      cluster_(cluster),
      compiler_(compiler),
      pool_(pool),
      mode_(cluster.must_compile || only_compiles() ? CompileMode::kStrict
                                                    : compiler.flags().compile),
      plans_(compiler.plan_budget()),
      churn_(cluster, std::move(input_names)) {}

ClusterPlans::~ClusterPlans() {
  if (mode_ == CompileMode::kAsync) BackgroundCompiler::Process().Cancel(this);
}

absl::StatusOr<RefPtr<PlanEntry>> ClusterPlans::FindOrInsert(
    std::span<const ArgumentView> arguments) {
  if (RefPtr<PlanEntry> plan = plans_.Find(arguments)) {
    if (!IsDueForRetry(*plan)) return plan;
    plans_.Forget(*plan);
  }
  return plans_.Insert(arguments);
}

bool ClusterPlans::IsDueForRetry(const PlanEntry& plan) {
  const PlanEntry::Result* result = plan.result();
  return result != nullptr && !result->ok() && IsCircumstantial(result->status()) &&
         std::has_single_bit(++setbacks_);
}

bool ClusterPlans::HandleMiss(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience) {
  switch (mode_) {
    case CompileMode::kStrict: break;
    case CompileMode::kLazy:
      if (!IsWorthCompiling(plan->CountMiss(), 1)) return false;
      break;
    case CompileMode::kAsync: return CompileInBackground(plan, patience);
  }
  Compile(*plan, &pool_);
  return true;
}

void ClusterPlans::WarnOfFailure(const absl::Status& failure) {
  if (has_warned_.exchange(true)) return;
  Warn(absl::StrCat("'", name_, "' runs uncompiled, and so more slowly: ", failure.message()));
}

bool ClusterPlans::IsWorthCompiling(int misses, int eager) {
  return misses > 1 || signatures_.fetch_add(1, std::memory_order_relaxed) < eager;
}

bool ClusterPlans::CompileInBackground(const RefPtr<PlanEntry>& plan,
                                       std::chrono::microseconds patience) {
  const int misses = plan->CountMiss();
  if (!IsWorthCompiling(misses, kEagerBackgroundSignatures)) return false;
  // The future is ready once the job is destroyed, whether it has run or not.
  auto job = std::make_shared<std::promise<void>>();
  const std::future<void> ended = job->get_future();
  const bool waits = misses == 1 && patience.count() > 0;
  ThreadPool* const pool = waits ? &pool_ : nullptr;  // Its threads would only be idle.
  // Each miss asks, as a job may be refused or dropped; one for a complete entry is a no-op.
  BackgroundCompiler::Process().Submit(
      this, plan.get(), [this, plan, pool, job = std::move(job)] { Compile(*plan, pool); });
  if (!waits) return false;
  ended.wait_for(patience);
  return plan->result() != nullptr;
}

void ClusterPlans::Compile(PlanEntry& plan, ThreadPool* pool) {
  plans_.Complete(plan, [&]() -> PlanEntry::Result {
    if (const auto advice = churn_.Add(plan.signature()))
      Warn(absl::StrCat("'", name_, "' ", *advice));
    FRIT_ASSIGN_OR_RETURN(const LoweringOrder* order, Order());
    return compiler_.Compile(name_, cluster_, *order, plan.signature(), pool);
  });
}

absl::StatusOr<const LoweringOrder*> ClusterPlans::Order() {
  const std::scoped_lock lock(order_mutex_);
  if (!order_) {
    FRIT_ASSIGN_OR_RETURN(order_, LoweringOrder::Of(cluster_.body));
  }
  return &*order_;
}

bool IsCircumstantial(const absl::Status& error) {
  if (IsFailedCheck(error)) return false;
  return absl::IsCancelled(error) || absl::IsDeadlineExceeded(error) ||
         absl::IsResourceExhausted(error) || absl::IsUnavailable(error) || absl::IsInternal(error);
}

}  // namespace frit
