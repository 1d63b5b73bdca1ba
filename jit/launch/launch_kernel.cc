#include "jit/launch/launch_kernel.h"

#include <mutex>

#include "jit/launch/cluster_plans.h"
#include "jit/launch/giving_way.h"
#include "jit/launch/launch_arguments.h"
#include "jit/launch/launch_observer.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/exec/executor.h"

namespace frit {
namespace {

LaunchObserver* ObserverOf(const RunContext* run) {
  return dynamic_cast<LaunchObserver*>(run != nullptr ? run->observer : nullptr);
}

std::vector<std::string> InputNames(const Node& launch) {
  std::vector<std::string> names;
  names.reserve(launch.inputs.size());
  for (const Output& input : launch.inputs) names.push_back(input.ToString());
  return names;
}

class LaunchKernel final : public OpKernel {
 public:
  LaunchKernel(const Node& node, Cluster cluster, KernelEnvironment environment,
               ClusterCompiler& compiler)
      : name_(node.name),
        cluster_(std::move(cluster)),
        environment_(std::move(environment)),
        compiler_(compiler),
        history_(node, cluster_),
        plans_(name_, cluster_, compiler, environment_.host->pool(), InputNames(node)) {}

  bool NamesItsErrors() const override { return true; }

  absl::Status Compute(KernelContext& context) override {
    LaunchObserver* observer = ObserverOf(context.run);
    if (observer == nullptr) return Launch(context);
    return observer->Supervise(site(), context, [&] { return Launch(context); });
  }

 private:
  LaunchSite site() const { return {name_, cluster_, environment_}; }

  absl::Status Launch(KernelContext& context) {
    LaunchArguments arguments(cluster_, context.inputs, compiler_.device());
    // The body will say which node has the bad handle.
    if (!arguments.FindVariables().ok()) return RunUncompiled(context);

    FRIT_RETURN_IF_ERROR(arguments.Lock(history_));
    FRIT_ASSIGN_OR_RETURN(RefPtr<PlanEntry> plan, plans_.FindOrInsert(arguments.views()));
    while (plan->result() == nullptr) {
      arguments.Unlock();
      if (!plans_.HandleMiss(plan)) return RunUncompiled(context);
      // While they were unlocked, the variables may have been given other shapes.
      FRIT_RETURN_IF_ERROR(arguments.Lock(history_));
      if (!Matches(plan->signature(), arguments.views())) {
        FRIT_ASSIGN_OR_RETURN(plan, plans_.FindOrInsert(arguments.views()));
      }
    }

    if (!plan->result()->ok()) {
      arguments.Unlock();
      return RunAfterCompileFailure(plan->result()->status(), context);
    }
    if (!plans_.only_compiles()) {
      const Cancellation* of_run = context.run != nullptr ? context.run->cancellation : nullptr;
      const GivingWay giving_way(arguments, of_run);
      absl::Status status = RunCompiled(**plan->result(), arguments, context,
                                        cluster_.has_loop ? &giving_way : of_run);
      if (!status.ok() && giving_way.has_given_way()) {
        arguments.Unlock();
        return RunTurnByTurn(status, context);
      }
      if (status.ok() || IsCircumstantial(status)) return status;
    }
    arguments.Unlock();
    return RunUncompiled(context);
  }

  absl::Status RunCompiled(const CompiledCluster& compiled, LaunchArguments& arguments,
                           KernelContext& context, const Cancellation* cancellation) {
    absl::InlinedVector<const Tensor*, 16> parameters(compiled.parameter_arguments.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      parameters[i] = arguments.views()[compiled.parameter_arguments[i]].value;
    }
    compiler_.stats().Add(Counter::kLaunches);
    const std::vector<int>& updated = compiled.updated_arguments;
    if (updated.empty())
      return Execute(*compiled.executable, parameters, context.outputs, context.run, cancellation);

    const size_t outputs = context.outputs.size();
    absl::InlinedVector<Tensor, 4> results(outputs + updated.size());
    FRIT_RETURN_IF_ERROR(
        Execute(*compiled.executable, parameters, results, context.run, cancellation));
    std::move(results.begin(), results.begin() + outputs, context.outputs.begin());
    for (size_t i = 0; i < updated.size(); ++i) {
      FRIT_RETURN_IF_ERROR(arguments.Assign(updated[i], std::move(results[outputs + i])));
    }
    return absl::OkStatus();
  }

  absl::Status Execute(Executable& executable, std::span<const Tensor* const> parameters,
                       std::span<Tensor> results, const RunContext* run,
                       const Cancellation* cancellation) const {
    LaunchObserver* observer = ObserverOf(run);
    if (observer == nullptr || !observer->TimesKernels())
      return executable.Run(parameters, results, nullptr, cancellation);
    const StepObserver tell = [&](const StepRun& step) { observer->KernelRan(site(), step); };
    return executable.Run(parameters, results, &tell, cancellation);
  }

  // With its loops in the executor, which holds a variable for one turn at most.
  absl::Status RunTurnByTurn(const absl::Status& cause, KernelContext& context) {
    std::call_once(retried_once_, [&] { retried_ = ClusterAgain(cause); });
    FRIT_RETURN_IF_ERROR(retried_.status());
    return *retried_ != nullptr ? RunGraph(**retried_, context) : RunUncompiled(context);
  }

  // Only running the body tells a mistake in the graph from a limit of the compiler.
  absl::Status RunAfterCompileFailure(const absl::Status& failure, KernelContext& context) {
    std::call_once(retried_once_, [&] { retried_ = ClusterAgain(failure); });
    FRIT_RETURN_IF_ERROR(retried_.status());
    if (*retried_ != nullptr) return RunGraph(**retried_, context);
    if (cluster_.must_compile) return Annotate(failure, "'", name_, "' must be compiled");
    FRIT_RETURN_IF_ERROR(RunUncompiled(context));
    if (plans_.only_compiles()) return Annotate(failure, "compiling '", name_, "'");
    plans_.WarnOfFailure(failure);
    return absl::OkStatus();
  }

  // Gives null if smaller clusters would not help.
  absl::StatusOr<std::unique_ptr<Executor>> ClusterAgain(const absl::Status& failure) const {
    std::optional<Graph> body = BodyToRetry(cluster_, failure);
    if (!body || !environment_.optimize_body) return nullptr;
    FRIT_RETURN_IF_ERROR(environment_.optimize_body(*body));
    return Executor::Create(*std::move(body), environment_);
  }

  absl::Status RunUncompiled(KernelContext& context) {
    std::call_once(fallback_once_,
                   [&] { fallback_ = Executor::Create(cluster_.body.Clone(), environment_); });
    FRIT_RETURN_IF_ERROR(fallback_.status());
    compiler_.stats().Add(Counter::kFallbackRuns);
    return RunGraph(**fallback_, context);
  }

  absl::Status RunGraph(Executor& executor, KernelContext& context) {
    for (Tensor& input : context.inputs) {
      FRIT_ASSIGN_OR_RETURN(input, TransferToHost(input));
    }
    FRIT_RETURN_IF_ERROR(executor.Run(context.inputs, context.outputs, context.run));
    for (Tensor& output : context.outputs) {
      FRIT_ASSIGN_OR_RETURN(output, TransferTo(compiler_.device(), output));
    }
    return absl::OkStatus();
  }

  const std::string name_;
  const Cluster cluster_;
  const KernelEnvironment environment_;
  ClusterCompiler& compiler_;
  InputHistory history_;
  ClusterPlans plans_;
  std::once_flag fallback_once_;
  absl::StatusOr<std::unique_ptr<Executor>> fallback_;
  std::once_flag retried_once_;
  absl::StatusOr<std::unique_ptr<Executor>> retried_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OpKernel>> MakeLaunchKernel(const Node& node,
                                                           const KernelEnvironment& environment,
                                                           ClusterCompiler& compiler) {
  FRIT_ASSIGN_OR_RETURN(Cluster cluster, DecodeLaunch(node, *environment.registry));
  return std::make_unique<LaunchKernel>(node, std::move(cluster), environment, compiler);
}

}  // namespace frit
