#include "absl/container/inlined_vector.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/api/inspection.h"
#include "jit/api/run_results.h"
#include "jit/launch/launch_observer.h"

namespace frit::api {
namespace {

absl::StatusOr<std::optional<Cancellation::Clock::time_point>> DeadlineAfter(double seconds) {
  constexpr double kForever = 1e9;  // Much more would overflow the clock.
  if (!(seconds >= 0)) return InvalidArgument("the timeout must not be ", seconds, " seconds");
  if (seconds == 0 || seconds > kForever) return std::nullopt;
  return Cancellation::Clock::now() + std::chrono::duration_cast<Cancellation::Clock::duration>(
                                          std::chrono::duration<double>(seconds));
}

// Passes what happens on to whatever a run's options name.
class OptionsObserver final : public LaunchObserver {
 public:
  explicit OptionsObserver(const FritRunOptions& options) : options_(options) {}

  bool IsNeeded() const { return TimesKernels() || options_.checker != nullptr; }

  absl::Status Supervise(const LaunchSite& site, KernelContext& context,
                         absl::FunctionRef<absl::Status()> launch) override {
    return options_.checker != nullptr ? options_.checker->checker.Supervise(site, context, launch)
                                       : launch();
  }
  void NodeRan(const Node& node, std::chrono::nanoseconds elapsed) override {
    if (options_.profile != nullptr) options_.profile->profile.NodeRan(node, elapsed);
    if (options_.on_node == nullptr) return;
    options_.on_node(options_.user_data, node.name.c_str(), node.op.c_str(),
                     std::chrono::duration<double>(elapsed).count());
  }
  bool TimesKernels() const override {
    return options_.on_node != nullptr || options_.on_kernel != nullptr ||
           options_.profile != nullptr;
  }
  void KernelRan(const LaunchSite& site, const StepRun& run) override {
    if (options_.profile != nullptr)
      options_.profile->profile.KernelRan(site.name, site.cluster, run);
    if (options_.on_kernel == nullptr) return;
    options_.on_kernel(options_.user_data, site.name.c_str(),
                       run.program.DescribeRun(run.steps).c_str(),
                       std::chrono::duration<double>(run.elapsed).count());
  }

 private:
  const FritRunOptions& options_;
};

}  // namespace

absl::Status RunWithOptions(const Call& call, const FritRunOptions* given,
                            std::span<const Tensor* const> inputs, std::span<Tensor> outputs) {
  FRIT_ASSIGN_OR_RETURN(const FritRunOptions options, ReadStruct(given));
  FRIT_ASSIGN_OR_RETURN(const auto deadline, DeadlineAfter(options.timeout_seconds));
  const Cancellation cancellation(
      deadline, options.cancellation ? &options.cancellation->cancellation : nullptr);
  OptionsObserver observer(options);
  RunContext context;
  if (deadline || options.cancellation != nullptr) context.cancellation = &cancellation;
  if (observer.IsNeeded()) context.observer = &observer;
  if (options.profile != nullptr) options.profile->profile.RunBegan();
  return call.Run(inputs, outputs, &context);
}

absl::StatusOr<CallSpec> ReadCallSpec(const FritCallSpec* given) {
  FRIT_ASSIGN_OR_RETURN(const FritCallSpec from, ReadStruct(given));
  CallSpec spec;
  if (from.signature != nullptr) spec.signature = from.signature;
  FRIT_ASSIGN_OR_RETURN(spec.feeds, ReadStrings("feeds", from.feeds, from.feed_count));
  FRIT_ASSIGN_OR_RETURN(spec.fetches, ReadStrings("fetches", from.fetches, from.fetch_count));
  FRIT_ASSIGN_OR_RETURN(spec.targets, ReadStrings("targets", from.targets, from.target_count));
  return spec;
}

}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_session_prepare(FritSession* session, const FritCallSpec* spec, FritCall** call) {
  return Guard(__func__, {session, call}, [&] {
    FRIT_ASSIGN_OR_RETURN(const CallSpec wanted, ReadCallSpec(spec));
    FRIT_ASSIGN_OR_RETURN(const Call* prepared, session->session->Prepare(wanted));
    *call = new FritCall{session->session, prepared};
    return absl::OkStatus();
  });
}

void frit_call_free(FritCall* call) { delete call; }

size_t frit_call_output_count(const FritCall* call) {
  return call ? call->call->output_names().size() : 0;
}

const char* frit_call_output_name(const FritCall* call, size_t index) {
  return index < frit_call_output_count(call) ? call->call->output_names()[index].c_str() : nullptr;
}

FritError* frit_call_run(const FritCall* call, const FritRunOptions* options,
                         const FritTensor* const* inputs, size_t input_count, FritTensor** outputs,
                         size_t output_count) {
  return Guard(__func__, {call}, [&] {
    FRIT_RETURN_IF_ERROR(call->call->CheckCounts(input_count, outputs ? output_count : 0));
    absl::InlinedVector<const Tensor*, 8> feeds(input_count);
    for (size_t i = 0; i < input_count; ++i) {
      if (inputs == nullptr || inputs[i] == nullptr) {
        return InvalidArgument("inputs[", i, "] is NULL");
      }
      feeds[i] = &inputs[i]->value;
    }
    RunResults results(frit_call_output_count(call));
    FRIT_RETURN_IF_ERROR(RunWithOptions(*call->call, options, feeds, results.tensors()));
    results.GiveTo(outputs);
    return absl::OkStatus();
  });
}

FritError* frit_cancellation_create(FritCancellation** cancellation) {
  return Guard(__func__, {cancellation}, [&] {
    *cancellation = new FritCancellation;
    return absl::OkStatus();
  });
}

FritError* frit_cancellation_create_child(const FritCancellation* parent,
                                          FritCancellation** cancellation) {
  return Guard(__func__, {parent, cancellation}, [&] {
    *cancellation = new FritCancellation{Cancellation(std::nullopt, &parent->cancellation)};
    return absl::OkStatus();
  });
}

void frit_cancellation_cancel(FritCancellation* cancellation) {
  if (cancellation != nullptr) cancellation->cancellation.Cancel();
}

void frit_cancellation_free(FritCancellation* cancellation) { delete cancellation; }
