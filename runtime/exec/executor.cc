// A run starts on the caller's thread and takes no lock. It enters the thread pool only when two
// slow steps are ready together, and from then on one mutex guards the propagation of values.

#include "runtime/exec/executor.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/base/exceptions.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/exec/dataflow.h"
#include "runtime/exec/propagator.h"
#include "runtime/program/float_mode.h"
#include "runtime/resources/variable.h"
#include "runtime/tensor/run_memory.h"

namespace frit {
namespace {

using Clock = std::chrono::steady_clock;

// About what it costs to wake another thread and move a step's inputs to its cache.
constexpr std::chrono::microseconds kSlowStep(20);

absl::Status Dereference(Tensor& reference) {
  FRIT_ASSIGN_OR_RETURN(const RefPtr<Variable> variable, VariableFromHandle(reference));
  FRIT_ASSIGN_OR_RETURN(reference, variable->Read());
  return absl::OkStatus();
}

absl::Status RunSwitch(std::span<Tensor> inputs, std::span<Tensor> outputs) {
  if (inputs[1].rank() != 0) {
    return InvalidArgument("the predicate must be a scalar, got ", inputs[1].TypeToString());
  }
  if (outputs.empty()) return InvalidArgument("a switch needs an output");
  int64_t taken = inputs[1].IntegerAt(0);
  if (taken < 0 || taken >= std::ssize(outputs)) taken = std::ssize(outputs) - 1;
  outputs[taken] = std::move(inputs[0]);
  return absl::OkStatus();
}

absl::Status RunControlOp(const Step& step, std::span<Tensor> inputs, std::span<Tensor> outputs) {
  if (step.control == ControlOp::kSwitch) return RunSwitch(inputs, outputs);
  if (step.control == ControlOp::kControlTrigger) return absl::OkStatus();
  const auto live = std::ranges::find_if(inputs, &Tensor::valid);
  outputs[0] = std::move(*live);
  const auto reads_index = [](const Edge& edge) { return edge.output == 1; };
  if (step.control == ControlOp::kMerge && std::ranges::any_of(step.edges, reads_index)) {
    outputs[1] = Tensor::Scalar(static_cast<int32_t>(live - inputs.begin()));
  }
  return absl::OkStatus();
}

// One run of a graph.
class Execution {
 public:
  Execution(const Dataflow& dataflow, const Limits& limits, ThreadPool* pool,
            std::span<Tensor> arguments, std::span<Tensor> results, const RunContext& caller)
      : dataflow_(dataflow),
        limits_(limits),
        pool_(pool),
        arguments_(arguments),
        results_(results),
        stop_(std::nullopt, caller.cancellation),
        context_{&stop_, caller.observer, caller.depth + 1},
        propagator_(dataflow, first_tasks_) {}

  absl::Status Run() {
    for (Tensor& result : results_) result = Tensor();
    Drain(first_tasks_, nullptr, pool_ != nullptr);
    JoinWaiters();
    FRIT_RETURN_IF_ERROR(status_);
    for (const Step* step : dataflow_.results) FRIT_RETURN_IF_ERROR(FinishResult(*step));
    return absl::OkStatus();
  }

 private:
  // Runs `ready` and all that follows from it, handing slow steps to `group` if there is one.
  // An exception would end the process, if it left a waiter's thread or left one unjoined.
  void Drain(ReadyTasks& ready, TaskGroup* group, bool may_enter_pool) {
    absl::Status thrown = CatchExceptions([&] {
      RunReadyTasks(ready, group, may_enter_pool);
      return absl::OkStatus();
    });
    if (!thrown.ok()) Fail(std::move(thrown));
  }

  void RunReadyTasks(ReadyTasks& ready, TaskGroup* group, bool may_enter_pool) {
    const ScopedFloatMode float_mode;
    const ScopedLimits limits(limits_);
    const RunMemory::Scope memory(memory_);
    while (true) {
      if (ready.quick.empty()) {
        StartBlockingTasks(ready);
        if (ready.slow.size() > 1 && may_enter_pool) {
          BeginSharing();
          return pool_->RunTasks([&](TaskGroup* tasks) { Drain(ready, tasks, false); });
        }
        while (group != nullptr && ready.slow.size() > 1) {
          group->Spawn([this, group, task = Pop(ready.slow)] { DrainFrom(task, group); });
        }
      }
      auto& tasks = ready.quick.empty() ? ready.slow : ready.quick;
      if (tasks.empty() || !Execute(Pop(tasks), ready)) return;
    }
  }

  void DrainFrom(const Task& task, TaskGroup* group) {
    ReadyTasks ready;
    ready.quick.push_back(task);
    Drain(ready, group, false);
  }

  template <typename Tasks>
  static Task Pop(Tasks& tasks) {
    const Task task = tasks.back();
    tasks.pop_back();
    return task;
  }

  // What a blocking step waits for may be among the other steps, so unless there are none it gets
  // a thread of its own.
  void StartBlockingTasks(ReadyTasks& ready) {
    if (ready.blocking.empty()) return;
    if (!shared_ && ready.blocking.size() == 1 && ready.slow.empty()) {
      return ready.quick.push_back(Pop(ready.blocking));
    }
    BeginSharing();
    const std::lock_guard lock(mutex_);
    while (!ready.blocking.empty()) {
      waiters_.emplace_back([this, task = Pop(ready.blocking)] { DrainFrom(task, nullptr); });
    }
  }

  void JoinWaiters() {
    while (shared_) {
      std::unique_lock lock(mutex_);
      std::vector<std::thread> waiters = std::exchange(waiters_, {});
      lock.unlock();
      if (waiters.empty()) return;
      for (std::thread& waiter : waiters) waiter.join();
    }
  }

  // The only write happens while there is still one thread.
  void BeginSharing() {
    if (!shared_) shared_ = true;
  }

  // Returns false once the run has failed.
  bool Execute(const Task& task, ReadyTasks& ready) {
    absl::InlinedVector<Tensor, 4> outputs(task.step->num_outputs);
    if (!task.dead) {
      absl::Status status = stop_.Check();
      if (status.ok()) status = Compute(*task.step, task.inputs(), outputs);
      if (!status.ok()) return Fail(std::move(status));
    }
    // Before any successor starts, so that it finds its buffers unshared.
    for (Tensor& input : task.inputs()) input = Tensor();
    std::unique_lock lock(mutex_, std::defer_lock);
    if (shared_) lock.lock();
    propagator_.Finish(task, outputs, ready);
    return true;
  }

  bool Fail(absl::Status status) {
    const std::lock_guard lock(mutex_);
    status_.Update(std::move(status));
    stop_.Cancel();
    return false;
  }

  absl::Status Compute(const Step& step, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    for (const auto& [input, value] : step.constant_inputs) inputs[input] = value;
    absl::Status status = ReadReferences(step, inputs);
    if (status.ok()) {
      status = Dispatch(step, inputs, outputs);
      if (status.ok() || (step.kernel && step.kernel->NamesItsErrors())) return status;
    }
    return Annotate(status, step.node->Describe());
  }

  static absl::Status ReadReferences(const Step& step, std::span<Tensor> inputs) {
    if (step.kind == Step::Kind::kResult) return absl::OkStatus();  // See FinishResult.
    for (const int input : step.reference_inputs) {
      if (inputs[input].valid()) FRIT_RETURN_IF_ERROR(Dereference(inputs[input]));
    }
    return absl::OkStatus();
  }

  absl::Status Dispatch(const Step& step, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    switch (step.kind) {
      case Step::Kind::kKernel: return RunKernel(step, inputs, outputs);
      case Step::Kind::kControl: return RunControlOp(step, inputs, outputs);
      case Step::Kind::kForwardReference: outputs[0] = std::move(inputs[0]); break;
      case Step::Kind::kResult: results_[step.index] = std::move(inputs[0]); break;
      case Step::Kind::kArgument:
        outputs[0] = std::exchange(arguments_[step.index], {});
        if (outputs[0].dtype() != step.node->output_types[0]) {
          return InvalidArgument("expected ", DTypeName(step.node->output_types[0]), ", got ",
                                 outputs[0].TypeToString());
        }
    }
    return absl::OkStatus();
  }

  absl::Status RunKernel(const Step& step, std::span<Tensor> inputs, std::span<Tensor> outputs) {
    const bool is_timed = context_.observer != nullptr || (pool_ != nullptr && !step.is_cheap);
    const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
    KernelContext context{inputs, outputs, &context_};
    FRIT_RETURN_IF_ERROR(CatchExceptions([&] { return step.kernel->Compute(context); }));
    if (is_timed) Record(step, Clock::now() - start);
    for (const Tensor& output : outputs) {
      if (!output.valid()) return Internal("the kernel left an output unset");
      if (output.dtype() != DType::kString) continue;
      ForgetReservedText();
      FRIT_RETURN_IF_ERROR(output.buffer()->ChargeText());
    }
    return absl::OkStatus();
  }

  void Record(const Step& step, Clock::duration elapsed) const {
    if (context_.observer != nullptr) context_.observer->NodeRan(*step.node, elapsed);
    const bool is_slow = elapsed > kSlowStep;
    if (is_slow != step.was_slow.load(std::memory_order_relaxed)) {
      step.was_slow.store(is_slow, std::memory_order_relaxed);
    }
  }

  // A fetched reference shows what the whole run left in the variable, as in TensorFlow.
  absl::Status FinishResult(const Step& step) {
    Tensor& result = results_[step.index];
    if (!result.valid()) {
      return InvalidArgument("the tensor '", step.node->inputs[0].ToString(),
                             "' has no value, because it is on a branch that was not taken");
    }
    return step.reference_inputs.empty() ? absl::OkStatus() : Dereference(result);
  }

  const Dataflow& dataflow_;
  const Limits& limits_;
  ThreadPool* const pool_;  // Null if no two steps could run side by side.
  const std::span<Tensor> arguments_;
  const std::span<Tensor> results_;
  RunMemory& memory_ = RunMemory::CurrentOrNew();
  Cancellation stop_;
  const RunContext context_;
  ReadyTasks first_tasks_;
  bool shared_ = false;

  std::mutex mutex_;  // Guards the rest, once `shared_`.
  Propagator propagator_;
  absl::Status status_;
  std::vector<std::thread> waiters_;
};

class DataflowExecutor final : public Executor {
 public:
  DataflowExecutor(Graph graph, const KernelEnvironment& environment)
      : graph_(std::move(graph)), environment_(environment) {}

  absl::Status Prepare() {
    if (graph_.library != nullptr) environment_.library = graph_.library;
    FRIT_ASSIGN_OR_RETURN(dataflow_, Dataflow::Build(graph_, environment_));
    CpuDevice* host = environment_.host;
    if (host != nullptr && host->pool().size() > 1 && dataflow_->num_expensive_steps > 1) {
      pool_ = &host->pool();
    }
    return absl::OkStatus();
  }

  const Graph& graph() const override { return graph_; }

  absl::Status Run(std::span<Tensor> arguments, std::span<Tensor> results,
                   const RunContext* context) override {
    if (std::ssize(arguments) < dataflow_->num_arguments ||
        results.size() != dataflow_->results.size()) {
      return InvalidArgument("the graph takes ", dataflow_->num_arguments, " arguments and gives ",
                             dataflow_->results.size(), " results, but was called with ",
                             arguments.size(), " and ", results.size());
    }
    // Each nested run takes some of the thread's stack.
    if (context != nullptr && context->depth > limits_.call_depth) {
      return OverLimit(&Limits::call_depth, "functions call one another too deep");
    }
    return Execution(*dataflow_, limits_, pool_, arguments, results,
                     context == nullptr ? RunContext() : *context)
        .Run();
  }

 private:
  Graph graph_;
  KernelEnvironment environment_;  // Kernels may keep a reference to it.
  const Limits limits_ = CurrentLimits();
  std::unique_ptr<Dataflow> dataflow_;
  ThreadPool* pool_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(Graph graph,
                                                           const KernelEnvironment& environment) {
  auto executor = std::make_unique<DataflowExecutor>(std::move(graph), environment);
  FRIT_RETURN_IF_ERROR(executor->Prepare());
  return executor;
}

}  // namespace frit
