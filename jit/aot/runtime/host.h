#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "codegen/cpu/runner.h"
#include "jit/aot/runtime/memory.h"
#include "jit/aot/runtime/program.h"
#include "jit/aot/runtime/threads.h"
#include "runtime/base/float_mode.h"

namespace frit::aot {

// What a ScriptInterpreter needs to run a library's program.
class LibraryHost : public MemoryPool {
 public:
  using Linked = Program::Script;

  // All must outlive it. `hook` and `cancelled` may be null.
  LibraryHost(const Program& program, const std::byte* data, const cpu::KernelFunction* kernels,
              ParallelHook* hook, const std::atomic<bool>* cancelled)
      : program_(program),
        hook_(hook),
        cancelled_(cancelled),
        constants_(program.constant_offsets.size()),
        results_(program.results.size()),
        weights_(program.weight_steps.size()) {
    std::ranges::transform(program.constant_offsets, constants_.begin(), [&](int64_t offset) {
      return Describe(data + offset, Block::Owner::kLibrary);
    });
    for (Block*& result : results_) result = Describe(nullptr, Block::Owner::kCaller);
    runners_.reserve(program.plans.size());
    for (const Program::Plan& plan : program.plans) {
      std::vector<cpu::KernelFunction> functions(plan.kernels.size());
      std::ranges::transform(plan.kernels, functions.begin(), [&](int k) { return kernels[k]; });
      runners_.emplace_back(plan.waves, functions, hook != nullptr ? std::max(hook->size(), 1) : 1);
    }
  }

  // Where the caller wants a result.
  Block& result(size_t index) { return *results_[index]; }
  // Empty until it is prepared.
  RefPtr<Block>& weight(size_t step) { return weights_[step]; }

  const Program::Plan& LayoutOf(int plan) const { return program_.plans[plan]; }
  Block* Constant(int constant) const { return constants_[constant]; }
  Block* Constant(int plan, size_t index) const {
    return Constant(LayoutOf(plan).constants[index]);
  }
  Block* Weight(size_t step) const { return weights_[step].get(); }

  Status TakeOutput(const Program::Plan::Output& output, RefPtr<Block>& block) {
    if (output.result < 0) return Take(output.bytes, block);
    block = RefPtr(results_[output.result]);
    return {};
  }

  Status RunOnSlots(int plan, std::span<void* const> slots) const {
    const uint32_t failed = runners_[plan].Run(slots.data(), {RunOnHook, hook_});
    if (failed == kNoFailedCheck) return {};
    const auto check = std::ranges::find(LayoutOf(plan).checks, failed, &Program::Check::number);
    return {check->code, check->message.c_str()};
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

  const Program& program_;
  ParallelHook* hook_;
  const std::atomic<bool>* cancelled_;
  std::vector<cpu::Runner> runners_;  // By plan.
  std::vector<Block*> constants_;
  std::vector<Block*> results_;
  std::vector<RefPtr<Block>> weights_;
};

}  // namespace frit::aot
