#include "jit/launch/launch_kernel.h"

#include <mutex>

#include "jit/launch/cluster_adapter.h"
#include "jit/launch/launch_observer.h"
#include "jit/launch/node_arguments.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"
#include "runtime/exec/executor.h"

namespace frit {
namespace {

LaunchObserver* ObserverOf(const RunContext* run) {
  return dynamic_cast<LaunchObserver*>(run != nullptr ? run->observer : nullptr);
}

class LaunchKernel final : public OpKernel {
 public:
  LaunchKernel(const Node& node, Cluster cluster, KernelEnvironment environment, Engine& engine,
               Compiler& compiler)
      : name_(node.name),
        cluster_(std::move(cluster)),
        environment_(std::move(environment)),
        only_compiles_(!engine.flags().arch.empty()),
        history_(node, cluster_),
        launcher_(engine, compiler, FrontEndOf(name_, cluster_)) {}

  bool NamesItsErrors() const override { return true; }

  absl::Status Compute(KernelContext& context) override {
    LaunchObserver* observer = ObserverOf(context.run);
    if (observer == nullptr) return Launch(context, nullptr);
    const LaunchSite site{name_, cluster_, environment_};
    const StepObserver tell = [&](const StepRun& step) { observer->KernelRan(site, step); };
    return observer->Supervise(
        site, context, [&] { return Launch(context, observer->TimesKernels() ? &tell : nullptr); });
  }

 private:
  absl::Status Launch(KernelContext& context, const StepObserver* observer) {
    NodeArguments arguments(cluster_, context.inputs, history_, launcher_.device());
    // The body will say which node has the bad handle.
    if (!arguments.FindVariables().ok()) return RunUncompiled(context);
    const LaunchOptions options{.cancellation = CancellationOf(context.run), .observer = observer};
    const LaunchOutcome outcome = launcher_.Launch(arguments, context.outputs, options);
    switch (outcome.kind) {
      using enum LaunchOutcome::Kind;
      case kRan:
      case kFailed:
      case kMishap: return outcome.cause;
      case kNoCode:
      case kCheckFailed: return RunUncompiled(context);
      case kCannotCompile: return RunAfterCompileFailure(outcome.cause, context);
      case kGaveWay: return RunTurnByTurn(outcome.cause, context);
    }
    FRIT_UNREACHABLE();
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
    if (only_compiles_) return Annotate(failure, "compiling '", name_, "'");
    launcher_.WarnOfFallback(failure);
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
    launcher_.CountFallback();
    return RunGraph(**fallback_, context);
  }

  absl::Status RunGraph(Executor& executor, KernelContext& context) {
    for (Tensor& input : context.inputs) {
      FRIT_ASSIGN_OR_RETURN(input, TransferToHost(input));
    }
    FRIT_RETURN_IF_ERROR(executor.Run(context.inputs, context.outputs, context.run));
    for (Tensor& output : context.outputs) {
      FRIT_ASSIGN_OR_RETURN(output, TransferTo(launcher_.device(), output));
    }
    return absl::OkStatus();
  }

  const std::string name_;
  const Cluster cluster_;
  const KernelEnvironment environment_;
  const bool only_compiles_;
  InputHistory history_;
  Launcher launcher_;
  std::once_flag fallback_once_;
  absl::StatusOr<std::unique_ptr<Executor>> fallback_;
  std::once_flag retried_once_;
  absl::StatusOr<std::unique_ptr<Executor>> retried_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OpKernel>> MakeLaunchKernel(const Node& node,
                                                           const KernelEnvironment& environment,
                                                           Engine& engine, Compiler& compiler) {
  FRIT_ASSIGN_OR_RETURN(Cluster cluster, DecodeLaunch(node, *environment.registry));
  return std::make_unique<LaunchKernel>(node, std::move(cluster), environment, engine, compiler);
}

}  // namespace frit
