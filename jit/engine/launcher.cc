#include "jit/engine/launcher.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/base/origin.h"
#include "runtime/base/status.h"
#include "runtime/base/warning.h"

namespace frit {
namespace {

using Ending = LaunchOutcome::Kind;

// Stops a launch that keeps another thread waiting for a variable, as well as one whose run is
// cancelled. Its loops might end only once that thread has had its turn.
class GivingWay final : public Cancellation {
 public:
  GivingWay(const LaunchArguments& arguments, const LaunchOptions& options)
      : Cancellation(
            options.timeout ? std::optional(Clock::now() + *options.timeout) : std::nullopt,
            options.cancellation),
        arguments_(arguments) {}

  bool has_given_way() const { return has_given_way_; }

  absl::Status Check() const override {
    constexpr std::chrono::milliseconds kLongestWait(40);
    if (arguments_.AreAwaited()) {
      const Clock::time_point now = Clock::now();
      Clock::time_point since;
      if (!awaited_since_.compare_exchange_strong(since, now) && now - since > kLongestWait) {
        has_given_way_ = true;
      }
    }
    return has_given_way_ ? absl::CancelledError("the launch gave way") : Cancellation::Check();
  }

 private:
  const LaunchArguments& arguments_;
  mutable std::atomic<Clock::time_point> awaited_since_;
  mutable std::atomic<bool> has_given_way_ = false;
};

// Executable::Run, for tensors that are on the host while the executable is not.
absl::Status RunFromHost(Executable& executable, Device& device,
                         std::span<const Tensor*> parameters, std::span<Tensor> results,
                         const StepObserver* observer, const Cancellation* cancellation) {
  std::vector<Tensor> copies(parameters.size());
  absl::Status status = [&]() -> absl::Status {
    for (size_t i = 0; i < parameters.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(copies[i], TransferTo(device, *parameters[i]));
      parameters[i] = &copies[i];
    }
    FRIT_RETURN_IF_ERROR(executable.Run(parameters, results, observer, cancellation));
    for (Tensor& result : results) {
      FRIT_ASSIGN_OR_RETURN(result, TransferToHost(result));
    }
    return absl::OkStatus();
  }();
  // No copy out of the caller's memory may still be queued on return.
  FRIT_RETURN_IF_ERROR(device.stream().Synchronize());
  return status;
}

}  // namespace

Launcher::Launcher(Engine& engine, Compiler& compiler, FrontEnd front_end,
                   std::shared_ptr<Families> families)
    : engine_(engine),
      compiler_(compiler),
      front_end_(std::move(front_end)),
      plans_(front_end_, engine, compiler, std::move(families)) {}

LaunchOutcome Launcher::Launch(LaunchArguments& arguments, std::span<Tensor> outputs,
                               const LaunchOptions& options) {
  LaunchOutcome outcome = TryLaunch(arguments, outputs, options);
  if (outcome.kind != Ending::kRan) arguments.Release();
  return outcome;
}

inline LaunchOutcome Launcher::TryLaunch(LaunchArguments& arguments, std::span<Tensor> outputs,
                                         const LaunchOptions& options) {
  for (RefPtr<PlanEntry> plan;; arguments.Release()) {
    if (plan && !plans_.HandleMiss(plan, options.patience)) return {Ending::kNoCode};

    const absl::StatusOr<std::span<const ArgumentView>> views = arguments.Acquire();
    if (!views.ok()) return {Ending::kMishap, views.status()};
    // While they were released, the variables may have been given other shapes.
    if (!plan || !Matches(plan->signature(), *views)) {
      absl::StatusOr<RefPtr<PlanEntry>> found = plans_.FindOrInsert(*views);
      if (!found.ok()) return {Ending::kMishap, found.status()};
      plan = *std::move(found);
    }

    const PlanEntry::Result* compiled = plan->result();
    if (compiled == nullptr) continue;
    if (!compiled->ok()) return {Ending::kCannotCompile, compiled->status()};
    if (!engine_.flags().arch.empty()) return {Ending::kNoCode};
    if (engine_.survey().is_on()) [[unlikely]] {
      if (absl::Status status = Survey(plan->signature(), *views); !status.ok())
        return {Ending::kFailed, status};
    }

    LaunchOutcome outcome = Run(**compiled, arguments, *views, outputs, options);
    if (outcome.kind != Ending::kCheckFailed || !IsBrokenAssumption(outcome.cause)) {
      return outcome;
    }
    plans_.StopAssuming(*std::exchange(plan, {}));
  }
}

absl::Status Launcher::Survey(const Signature& signature, std::span<const ArgumentView> views) {
  FRIT_ASSIGN_OR_RETURN(const Lowered lowered, front_end_.lower(signature));
  const ir::Function& function = lowered.module.function;
  std::vector<Tensor> parameters;
  for (const int argument : lowered.boundary.parameter_arguments) {
    FRIT_ASSIGN_OR_RETURN(const Tensor value, TransferToHost(*views[argument].value));
    const ir::Type& type = function.parameters()[parameters.size()]->type;
    parameters.emplace_back(type.dtype, type.shape, value.buffer());
  }
  return engine_.survey().Watch(function, parameters, engine_.host().pool());
}

[[gnu::flatten]] LaunchOutcome Launcher::Run(const CompiledCluster& compiled,
                                             LaunchArguments& arguments,
                                             std::span<const ArgumentView> views,
                                             std::span<Tensor> outputs,
                                             const LaunchOptions& options) {
  absl::InlinedVector<const Tensor*, 16> parameters(compiled.parameter_arguments.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = views[compiled.parameter_arguments[i]].value;
  }
  const std::vector<int>& updated = compiled.updated_arguments;
  absl::InlinedVector<Tensor, 8> with_updates(updated.empty() ? 0
                                                              : outputs.size() + updated.size());
  const std::span<Tensor> results = updated.empty() ? outputs : std::span(with_updates);

  std::optional<GivingWay> giving_way;
  if (front_end_.has_loop || options.timeout) giving_way.emplace(arguments, options);
  const Cancellation* cancellation = giving_way ? &*giving_way : options.cancellation;

  engine_.stats().Add(Counter::kLaunches);
  Executable& executable = *compiled.executable;
  TimeSpent* const spent = front_end_.time_spent.get();
  const auto start = spent != nullptr ? TimeSpent::Clock::now() : TimeSpent::Clock::time_point();
  absl::Status status =
      options.is_on_host && device().kind() != DeviceKind::kCpu
          ? RunFromHost(executable, device(), parameters, results, options.observer, cancellation)
          : executable.Run(parameters, results, options.observer, cancellation);
  // One that ran out of its own time is about to be made again, and counts then.
  const bool counts = !options.timeout || !absl::IsDeadlineExceeded(status);
  if (!counts) engine_.stats().Add(Counter::kLaunches, -1);
  if (spent != nullptr) [[unlikely]] {
    spent->launches += counts ? 1 : 0;
    spent->running_ns += std::chrono::nanoseconds(TimeSpent::Clock::now() - start).count();
  }

  if (status.ok()) {
    status = arguments.Commit(updated, results);
    if (!status.ok()) return {Ending::kFailed, status};
    if (!updated.empty()) std::ranges::move(results.first(outputs.size()), outputs.begin());
    return {Ending::kRan};
  }
  if (giving_way && giving_way->has_given_way()) return {Ending::kGaveWay, status};
  if (!IsCircumstantial(status)) return {Ending::kCheckFailed, status};
  const bool was_stopped = absl::IsCancelled(status) || absl::IsDeadlineExceeded(status);
  return {was_stopped ? Ending::kFailed : Ending::kMishap, status};
}

void Launcher::WarnOfFallback(const absl::Status& cause) {
  if (has_warned_.exchange(true)) return;
  Warn(absl::StrCat("'", name(), "' runs uncompiled, and so more slowly: ", cause.message()));
}

}  // namespace frit
