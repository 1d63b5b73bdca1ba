#pragma once

#include <memory>
#include <span>

#include "codegen/executable.h"
#include "codegen/plan/plan.h"

namespace frit {

struct PreparedValue;

// A plan with its code and its constants on a device. It runs on tensors. Thread-safe.
class BoundPlan {
 public:
  // Asks `provider` for the kernels of all the plans at once, so that they compile side by side.
  static absl::StatusOr<std::vector<std::shared_ptr<const BoundPlan>>> BindAll(
      std::vector<Plan> plans, const Backend& backend, const KernelProvider& provider,
      PreparedStore& store);

  const Plan& plan() const { return *plan_; }
  int64_t cycles() const { return cycles_; }  // An estimate, for one core.

  // The parameters are `arguments` and then `prepared`. See Executable::Run.
  absl::Status Run(std::span<const Tensor* const> arguments, std::span<const Tensor> prepared,
                   std::span<Tensor> results, const StepObserver* observer = nullptr,
                   const Cancellation* cancellation = nullptr) const;

  // For a caller that manages the memory: the plan's constants, and a run on all of its slots.
  const RefPtr<Buffer>& constant(size_t index) const;
  absl::Status RunOnSlots(std::span<void* const> slots, const StepObserver* observer,
                          const Cancellation* cancellation) const {
    return linked_->Run(slots, observer, cancellation);
  }

 private:
  Device* device_ = nullptr;
  int64_t cycles_ = 0;
  std::shared_ptr<const Plan> plan_;
  std::vector<std::shared_ptr<const PreparedValue>> constants_;
  std::unique_ptr<LinkedPlan> linked_;
};

}  // namespace frit
