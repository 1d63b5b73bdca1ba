#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "jit/aot/runtime/library.h"
#include "jit/aot/runtime/memory.h"
#include "jit/aot/runtime/threads.h"
#include "runtime/program/float_mode.h"
#include "runtime/program/runner.h"

namespace frit::aot {

// What a ScriptInterpreter needs to run a library's library.
class LibraryHost : public MemoryPool {
 public:
  // All must outlive it. `hook` and `cancelled` may be null.
  LibraryHost(const Library& library, const std::byte* data, const cpu::KernelFunction* kernels,
              ParallelHook* hook, const std::atomic<bool>* cancelled)
      : library_(library),
        hook_(hook),
        cancelled_(cancelled),
        constants_(library.constant_offsets.size()),
        results_(library.results.size()),
        weights_(library.script.weight_steps.size()) {
    std::ranges::transform(library.constant_offsets, constants_.begin(), [&](int64_t offset) {
      return Describe(data + offset, Chunk::Owner::kLibrary);
    });
    for (Chunk*& result : results_) result = Describe(nullptr, Chunk::Owner::kCaller);
    runners_.reserve(library.script.plans.size());
    for (const Plan& plan : library.script.plans) {
      runners_.emplace_back(plan.waves, std::span(kernels, library.kernel_count),
                            hook != nullptr ? std::max(hook->size(), 1) : 1);
    }
  }

  // Where the caller wants a result.
  Chunk& result(size_t index) { return *results_[index]; }
  // Empty until it is prepared.
  RefPtr<Chunk>& weight(size_t step) { return weights_[step]; }

  Chunk* Constant(int constant) const { return constants_[constant]; }
  Chunk* Weight(size_t step) const { return weights_[step].get(); }

  Status TakeOutput(int plan, size_t output, RefPtr<Chunk>& chunk) {
    const int result = plan == library_.final_plan ? library_.destinations[output] : -1;
    if (result < 0) return Take(library_.script.plans[plan].outputs[output].bytes, chunk);
    chunk = RefPtr(results_[result]);
    return {};
  }

  Status RunOnSlots(int plan, std::span<void* const> slots, bool /*may_stop*/) const {
    const uint32_t failed = runners_[plan].For(slots.data()).Run(slots.data(), {RunOnHook, hook_});
    if (failed == kNoFailedCheck) return {};
    const auto check =
        std::ranges::find(library_.script.plans[plan].checks, failed, &Plan::Check::number);
    return {static_cast<Code>(check->code), check->message.c_str()};
  }

  Status CheckCancellation() const {
    if (cancelled_ == nullptr || !*cancelled_) return {};
    return {Code::kCancelled, "the run was cancelled"};
  }

 private:
  // The caller's threads may be in any float mode.
  static void RunOnHook(void* hook, int64_t count, ParallelHook::Task task, void* context) {
    std::pair job(task, context);
    const auto run = [](void* erased, int64_t i) {
      const ScopedFloatMode float_mode;
      const auto* given = static_cast<const std::pair<ParallelHook::Task, void*>*>(erased);
      given->first(given->second, i);
    };
    static_cast<ParallelHook*>(hook)->ParallelFor(count, run, &job);
  }

  const Library& library_;
  ParallelHook* hook_;
  const std::atomic<bool>* cancelled_;
  std::vector<cpu::Runner> runners_;  // By plan.
  std::vector<Chunk*> constants_;
  std::vector<Chunk*> results_;
  std::vector<RefPtr<Chunk>> weights_;
};

}  // namespace frit::aot
