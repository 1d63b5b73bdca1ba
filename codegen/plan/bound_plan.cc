#include "codegen/plan/bound_plan.h"

#include "codegen/plan/prepared_store.h"
#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<std::vector<std::shared_ptr<const BoundPlan>>> BoundPlan::BindAll(
    std::vector<Plan> plans, const Backend& backend, const KernelProvider& provider,
    PreparedStore& store) {
  std::vector<const Kernel*> kernels;
  for (const Plan& plan : plans) {
    for (const Kernel& kernel : plan.kernels) kernels.push_back(&kernel);
  }
  FRIT_ASSIGN_OR_RETURN(const auto code, provider(kernels));

  std::vector<std::shared_ptr<const BoundPlan>> all;
  auto next = code.begin();
  for (Plan& plan : plans) {
    auto bound = std::make_shared<BoundPlan>();
    bound->device_ = &backend.device();
    for (const Tensor& constant : plan.constants) {
      FRIT_ASSIGN_OR_RETURN(bound->constants_.emplace_back(),
                            store.Upload(backend.device(), constant));
    }
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) bound->cycles_ += step.work.cycles;
    }
    const auto first = next;
    next += std::ssize(plan.kernels);
    bound->plan_ = std::make_shared<const Plan>(std::move(plan));
    FRIT_ASSIGN_OR_RETURN(bound->linked_, backend.Link(bound->plan_, {first, next}));
    all.push_back(std::move(bound));
  }
  return all;
}

const RefPtr<Buffer>& BoundPlan::constant(size_t index) const {
  return constants_[index]->value.buffer();
}

absl::Status BoundPlan::Run(std::span<const Tensor* const> arguments,
                            std::span<const Tensor> prepared, std::span<Tensor> results,
                            const StepObserver* observer, const Cancellation* cancellation) const {
  const Plan& plan = *plan_;
  absl::InlinedVector<Buffer*, 128> buffers;
  buffers.reserve(plan.arena_slot());
  for (const Tensor* argument : arguments) buffers.push_back(argument->buffer().get());
  for (const Tensor& value : prepared) buffers.push_back(value.buffer().get());
  for (const auto& constant : constants_) buffers.push_back(constant->value.buffer().get());

  absl::InlinedVector<RefPtr<Buffer>, 16> allocated;
  for (const Plan::Output& output : plan.outputs) {
    if (output.may_overwrite >= 0 && arguments[output.may_overwrite]->IsExclusive()) {
      buffers.push_back(arguments[output.may_overwrite]->buffer().get());
      cancellation = nullptr;  // No variable may be left half written.
      continue;
    }
    FRIT_ASSIGN_OR_RETURN(allocated.emplace_back(), device_->Allocate(output.type.byte_size()));
    buffers.push_back(allocated.back().get());
  }

  absl::InlinedVector<void*, 128> slots(buffers.size() + 1);
  for (size_t slot = 0; slot < buffers.size(); ++slot) slots[slot] = buffers[slot]->data();
  if (plan.arena_bytes > 0) {
    FRIT_ASSIGN_OR_RETURN(allocated.emplace_back(), device_->AllocateScratch(plan.arena_bytes));
    slots.back() = allocated.back()->data();
  }
  FRIT_RETURN_IF_ERROR(linked_->Run(slots, observer, cancellation));

  for (size_t i = 0; i < results.size(); ++i) {
    const Plan::Result& result = plan.results[i];
    results[i] = Tensor(result.type.dtype, result.type.shape, RefPtr<Buffer>(buffers[result.slot]));
  }
  return absl::OkStatus();
}

}  // namespace frit
