#include "codegen/backends/cpu/cpu_backend.h"

#include <atomic>
#include <chrono>
#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/object_loader.h"
#include "runtime/base/cancellation.h"
#include "runtime/device/cpu_device.h"
#include "runtime/program/float_mode.h"
#include "runtime/program/runner.h"

namespace frit {
namespace {

std::vector<cpu::KernelFunction> EntryPoints(const MachineCode& code) {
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

void RunOnCaller(void* /*pool*/, int64_t count, void (*task)(void*, int64_t), void* context) {
  for (int64_t i = 0; i < count; ++i) task(context, i);
}

// Workers fall asleep soon after a run. Waking one takes longer than a short plan does, and it then
// spins on a core that the caller's own threads may want. Results do not depend on who takes part.
class Wakefulness {
 public:
  bool AreWorkersWorthAsking(const cpu::Runner& runner) const {
    return runner.shared_cycles() >= kCyclesToWake ||
           Clock::now() - last_run_.load(std::memory_order_relaxed) < kTimeAwake;
  }
  void NoteRun() { last_run_.store(Clock::now(), std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int64_t kCyclesToWake = 300'000;
  static constexpr std::chrono::microseconds kTimeAwake{40};

  std::atomic<Clock::time_point> last_run_;
};

bool IsCancelled(const void* cancellation) {
  return !static_cast<const Cancellation*>(cancellation)->Check().ok();
}

class CpuPlanRunner final : public PlanRunner {
 public:
  CpuPlanRunner(const Program& program, MachineCode code, ThreadPool& pool,
                Wakefulness& wakefulness)
      : program_(program),
        code_(std::move(code)),
        functions_(EntryPoints(code_)),
        pool_(pool),
        wakefulness_(wakefulness) {
    runners_.reserve(program.script.plans.size());
    for (const Plan& plan : program.script.plans)
      runners_.emplace_back(plan.waves, functions_, pool.size());
  }

  absl::Status Run(int number, std::span<void* const> slots, const StepObserver* observer,
                   const Cancellation* cancellation) override {
    const Plan& plan = program_.script.plans[number];
    const ScopedFloatMode float_mode;
    const cpu::Interrupt interrupt{cancellation == nullptr ? nullptr : IsCancelled, cancellation};
    const uint32_t word = observer == nullptr
                              ? RunWhole(runners_[number].For(slots.data()), slots, interrupt)
                              : RunStepByStep(plan, slots, *observer, interrupt);
    if (word == kNoFailedCheck) return absl::OkStatus();
    return word == kInterrupted && cancellation != nullptr ? cancellation->Check()
                                                           : program_.Outcome(plan, word);
  }

 private:
  uint32_t RunWhole(const cpu::Runner& runner, std::span<void* const> slots,
                    const cpu::Interrupt& interrupt) const {
    if (runner.shared_cycles() == 0)
      return runner.Run(slots.data(), {RunOnCaller, nullptr}, interrupt);
    const bool asks = wakefulness_.AreWorkersWorthAsking(runner);
    const uint32_t word =
        runner.Run(slots.data(), {asks ? RunOnPool : RunOnCaller, &pool_}, interrupt);
    wakefulness_.NoteRun();
    return word;
  }

  uint32_t RunStepByStep(const Plan& plan, std::span<void* const> slots,
                         const StepObserver& observer, const cpu::Interrupt& interrupt) const {
    // Nothing else is done between the steps, or the other threads would fall asleep.
    std::vector<Wave> alone;
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) alone.push_back({step});
    }
    std::vector<cpu::Runner> runners;
    runners.reserve(alone.size());
    for (const Wave& wave : alone)
      runners.emplace_back(std::span(&wave, 1), functions_, pool_.size());
    std::vector times = {std::chrono::steady_clock::now()};
    for (const cpu::Runner& runner : runners) {
      const uint32_t failed_check = runner.Run(slots.data(), {RunOnPool, &pool_}, interrupt);
      if (failed_check != kNoFailedCheck) return failed_check;
      times.push_back(std::chrono::steady_clock::now());
    }
    for (size_t i = 0; i < alone.size(); ++i) {
      const PlanStep* const step = alone[i].data();
      observer({program_, {&step, 1}, times[i], times[i + 1] - times[i]});
    }
    return kNoFailedCheck;
  }

  const Program& program_;
  const MachineCode code_;
  const std::vector<cpu::KernelFunction> functions_;
  ThreadPool& pool_;
  Wakefulness& wakefulness_;
  std::vector<cpu::Runner> runners_;  // By plan.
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

  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode code) const override {
    for (size_t i = 0; i < code.size(); ++i) {
      static_cast<const LoadedObject&>(*code[i]).NameOnce(
          [&] { return "frit_" + KernelName(program.kernels[i]); });
    }
    return std::make_unique<CpuPlanRunner>(program, std::move(code), device_.pool(), wakefulness_);
  }

 private:
  CpuDevice& device_;
  Target target_;
  mutable Wakefulness wakefulness_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice& device) {
  return std::make_unique<CpuBackend>(device);
}

}  // namespace frit
