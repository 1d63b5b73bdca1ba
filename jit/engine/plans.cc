#include "jit/engine/plans.h"

#include <bit>
#include <future>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "jit/engine/background_compiler.h"
#include "runtime/base/origin.h"

namespace frit {
Plans::Plans(const FrontEnd& front_end, Engine& engine, Compiler& compiler,
             std::shared_ptr<Families> families)
    : front_end_(front_end),
      compiler_(compiler),
      pool_(engine.host().pool()),
      mode_(front_end.must_compile || !engine.flags().arch.empty() ? CompileMode::kStrict
                                                                   : engine.flags().compile),
      plans_(compiler.plan_budget()),
      families_(std::move(families)) {}

Plans::~Plans() {
  if (mode_ == CompileMode::kAsync) BackgroundCompiler::Process().Cancel(this);
}

absl::StatusOr<RefPtr<PlanEntry>> Plans::FindOrInsert(std::span<const ArgumentView> arguments) {
  if (RefPtr<PlanEntry> plan = plans_.Find(arguments)) {
    if (!IsDueForRetry(*plan)) return plan;
    plans_.Forget(*plan);
  }
  return plans_.Insert(arguments);
}

bool Plans::IsDueForRetry(const PlanEntry& plan) {
  const PlanEntry::Result* result = plan.result();
  return result != nullptr && !result->ok() && IsCircumstantial(result->status()) &&
         std::has_single_bit(++setbacks_);
}

bool Plans::HandleMiss(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience) {
  if (auto compiled =
          compiler_.CompileAtOnce({front_end_, *families_, plan->signature(), may_assume_})) {
    plans_.Complete(*plan, [&] { return *std::move(compiled); });
    return true;
  }
  switch (mode_) {
    case CompileMode::kStrict: break;
    case CompileMode::kLazy:
      // Only the first signature, and those that come again.
      if (plan->CountMiss() == 1 && has_missed_.exchange(true)) return false;
      break;
    case CompileMode::kAsync: return CompileInBackground(plan, patience);
  }
  Compile(*plan, &pool_);
  return true;
}

void Plans::StopAssuming(const PlanEntry& plan) {
  may_assume_ = false;
  plans_.Forget(plan);
}

bool Plans::CompileInBackground(const RefPtr<PlanEntry>& plan, std::chrono::microseconds patience) {
  const int misses = plan->CountMiss();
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

void Plans::Compile(PlanEntry& plan, ThreadPool* pool) {
  plans_.Complete(plan, [&]() -> PlanEntry::Result {
    return compiler_.Compile({front_end_, *families_, plan.signature(), may_assume_}, pool);
  });
}

bool IsCircumstantial(const absl::Status& error) {
  if (IsFailedCheck(error)) return false;
  return absl::IsCancelled(error) || absl::IsDeadlineExceeded(error) ||
         absl::IsResourceExhausted(error) || absl::IsUnavailable(error) || absl::IsInternal(error);
}

}  // namespace frit
