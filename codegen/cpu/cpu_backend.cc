#include "codegen/backend.h"
#include "codegen/cpu/cpu_compiler.h"
#include "codegen/cpu/cpu_target.h"
#include "codegen/cpu/object_loader.h"
#include "codegen/cpu/runner.h"
#include "codegen/plan/plan.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/exec/run_context.h"

namespace frit {
namespace {

using Code = std::vector<std::shared_ptr<const LoadedKernel>>;

std::vector<cpu::KernelFunction> EntryPoints(const Code& code) {
  std::vector<cpu::KernelFunction> functions;
  for (const auto& kernel : code) {
    functions.push_back(
        reinterpret_cast<cpu::KernelFunction>(static_cast<const LoadedObject&>(*kernel).entry()));
  }
  return functions;
}

void RunOnPool(void* pool, int64_t count, void (*task)(void*, int64_t), void* context) {
  static_cast<ThreadPool*>(pool)->ParallelFor(count, [&](int64_t i) { task(context, i); });
}

bool IsCancelled(const void* cancellation) {
  return !static_cast<const Cancellation*>(cancellation)->Check().ok();
}

class CpuLinkedPlan final : public LinkedPlan {
 public:
  CpuLinkedPlan(std::shared_ptr<const Plan> plan, Code code, ThreadPool& pool)
      : plan_(std::move(plan)),
        code_(std::move(code)),
        pool_(pool),
        runner_(plan_->waves, EntryPoints(code_), pool.size()) {}

  absl::Status Run(std::span<void* const> slots, const StepObserver* observer,
                   const Cancellation* cancellation) override {
    const ScopedFloatMode float_mode;
    const cpu::Interrupt interrupt{cancellation == nullptr ? nullptr : IsCancelled, cancellation};
    const uint32_t word = observer == nullptr
                              ? runner_.Run(slots.data(), {RunOnPool, &pool_}, interrupt)
                              : RunStepByStep(slots, *observer, interrupt);
    return word == kInterrupted && cancellation != nullptr ? cancellation->Check()
                                                           : plan_->Outcome(word);
  }

 private:
  uint32_t RunStepByStep(std::span<void* const> slots, const StepObserver& observer,
                         const cpu::Interrupt& interrupt) const {
    // Nothing else is done between the steps, or the other threads would fall asleep.
    std::vector<Wave> alone;
    for (const Wave& wave : plan_->waves) {
      for (const PlanStep& step : wave) alone.push_back({step});
    }
    std::vector<cpu::Runner> runners;
    runners.reserve(alone.size());
    const std::vector<cpu::KernelFunction> functions = EntryPoints(code_);
    for (const Wave& wave : alone)
      runners.emplace_back(std::span(&wave, 1), functions, pool_.size());
    std::vector times = {std::chrono::steady_clock::now()};
    for (const cpu::Runner& runner : runners) {
      const uint32_t failed_check = runner.Run(slots.data(), {RunOnPool, &pool_}, interrupt);
      if (failed_check != kNoFailedCheck) return failed_check;
      times.push_back(std::chrono::steady_clock::now());
    }
    for (size_t i = 0; i < alone.size(); ++i) {
      const PlanStep* const step = alone[i].data();
      observer({*plan_, {&step, 1}, times[i], times[i + 1] - times[i]});
    }
    return kNoFailedCheck;
  }

  std::shared_ptr<const Plan> plan_;
  Code code_;
  ThreadPool& pool_;
  cpu::Runner runner_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(CpuDevice& device) : device_(device), target_(HostCpuTarget()) {}

  const Target& target() const override { return target_; }
  Device& device() const override { return device_; }

  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    return cpu::CompileKernel(kernel, target_, dump);
  }

  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    return LoadObject(code, cpu::kEntryName);
  }

  absl::StatusOr<std::unique_ptr<LinkedPlan>> Link(std::shared_ptr<const Plan> plan,
                                                   Code kernels) const override {
    for (size_t i = 0; i < kernels.size(); ++i) {
      static_cast<const LoadedObject&>(*kernels[i]).NameOnce([&] {
        return "frit_" + KernelName(plan->kernels[i]);
      });
    }
    return std::make_unique<CpuLinkedPlan>(std::move(plan), std::move(kernels), device_.pool());
  }

 private:
  CpuDevice& device_;
  Target target_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice& device) {
  return std::make_unique<CpuBackend>(device);
}

}  // namespace frit
