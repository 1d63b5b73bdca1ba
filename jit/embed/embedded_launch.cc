#include "jit/embed/embedded_launch.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "cluster/input_uses.h"
#include "jit/embed/prepared_ops.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// Compiled code finds that `x * 1` is `x`. But whoever owns `x` may overwrite it later, as the
// writers of a first-generation variable do, and TensorFlow's product would not change then.
std::vector<bool> FindViews(const Cluster& cluster, int outputs) {
  std::vector<bool> is_view(outputs);
  for (const Node* result : cluster.body.nodes()) {
    if (result->op != kRetvalOp) continue;
    Output source = result->inputs[0];
    while (SharesMemoryWithInput(*source.node) || IsLoop(*source.node)) {
      source = source.node->inputs[PassesHandlesOn(*source.node) ? source.index : 0];
    }
    is_view[result->attr<int64_t>("index")] = source.node->op == kArgOp || IsCall(*source.node);
  }
  return is_view;
}

}  // namespace

absl::StatusOr<std::unique_ptr<EmbeddedLaunch>> EmbeddedLaunch::Create(
    std::shared_ptr<Engine> engine, Node node) {
  const std::string name = node.name;
  const std::string description = node.Describe();
  absl::StatusOr<EmbeddedCluster> embedded = DecodeEmbeddedLaunch(std::move(node), EmbeddedOps());
  if (!embedded.ok()) return Annotate(embedded.status(), description);
  FRIT_ASSIGN_OR_RETURN(ClusterCompiler* const compiler, engine->compiler());
  return std::unique_ptr<EmbeddedLaunch>(
      new EmbeddedLaunch(std::move(engine), *compiler, name, *std::move(embedded)));
}

EmbeddedLaunch::EmbeddedLaunch(std::shared_ptr<Engine> engine, ClusterCompiler& compiler,
                               const std::string& name, EmbeddedCluster embedded)
    : engine_(std::move(engine)),
      compiler_(compiler),
      name_(name),
      embedded_(std::move(embedded)),
      num_outputs_(Summarize(embedded_.cluster).results),
      is_view_(FindViews(embedded_.cluster, num_outputs_)),
      weights_(embedded_.cluster.num_inputs(), engine_->shelf(), compiler.prepared(),
               compiler.device()),
      plans_(name_, embedded_.cluster, compiler, engine_->pool()) {}

absl::Status EmbeddedLaunch::CheckInputs(std::span<const CallerArray> inputs) const {
  if (inputs.size() != embedded_.inputs.size()) {
    return InvalidArgument("'", name_, "' takes ", embedded_.inputs.size(), " inputs, not ",
                           inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const EmbeddedInput& expected = embedded_.inputs[i];
    if (inputs[i].dtype == expected.dtype || (inputs[i].is_missing() && expected.is_guarded))
      continue;
    const std::string subject = expected.user.empty()
                                    ? absl::StrCat("input ", i, " of '", name_, "'")
                                    : absl::StrCat("the variable of node '", expected.user, "'");
    return InvalidArgument(subject, " must be ", DTypeName(expected.dtype), ", but is ",
                           DTypeName(inputs[i].dtype));
  }
  return absl::OkStatus();
}

std::vector<int> EmbeddedLaunch::FindAliases(std::span<const CallerArray> inputs) const {
  std::vector<int> aliases(inputs.size(), -1);
  absl::flat_hash_map<const void*, int> first_at;
  for (int i = embedded_.first_variable(); i < std::ssize(inputs); ++i) {
    if (inputs[i].is_missing()) aliases[i] = kMissingVariable;
    if (!embedded_.inputs[i].IsLocked() || inputs[i].is_missing() || inputs[i].byte_size() == 0)
      continue;
    if (first_at.empty()) first_at.reserve(inputs.size() - i);
    const auto [first, is_new] = first_at.try_emplace(inputs[i].data, i);
    if (!is_new) aliases[i] = first->second;
  }
  return aliases;
}

absl::StatusOr<bool> EmbeddedLaunch::Run(std::span<const CallerArray> inputs,
                                         const Retainer& retainer, std::span<Tensor> outputs,
                                         const LaunchStop& stop) {
  const ScopedFloatMode float_mode;
  absl::InlinedVector<Tensor, 8> values(inputs.size());
  const RefPtr<PlanEntry> plan = FindPlan(inputs, retainer, values);
  FRIT_ASSIGN_OR_RETURN(const CompiledCluster* compiled, plan ? CompiledFor(plan) : nullptr);

  if (compiled != nullptr) {
    absl::InlinedVector<Tensor, 8> results(outputs.size() + compiled->updated_arguments.size());
    absl::Status status = Execute(*compiled, values, results, stop);
    if (absl::IsCancelled(status) || absl::IsDeadlineExceeded(status)) return status;
    compiler_.stats().Add(Counter::kLaunches);
    if (status.ok()) {
      FRIT_RETURN_IF_ERROR(Deliver(*compiled, inputs, retainer, results));
      std::move(results.begin(), results.begin() + std::ssize(outputs), outputs.begin());
      return true;
    }
    if (IsCircumstantial(status)) plans_.WarnOfFailure(status);
  }
  // Whatever went wrong, the executor's own kernels may succeed, or else say why in its own words.
  compiler_.stats().Add(Counter::kFallbackRuns);
  return false;
}

RefPtr<PlanEntry> EmbeddedLaunch::FindPlan(std::span<const CallerArray> inputs,
                                           const Retainer& retainer, std::span<Tensor> values) {
  uintptr_t stamp = 0;
  for (int i = embedded_.first_variable(); i < std::ssize(inputs); ++i) {
    if (inputs[i].is_missing()) return {};
    if (embedded_.Writes(i)) stamp += reinterpret_cast<uintptr_t>(inputs[i].data);
  }
  if (!weights_.Bind(inputs, retainer, stamp, values).ok()) return {};
  return plans_.FindOrInsert(View(inputs, values)).value_or(RefPtr<PlanEntry>());
}

std::vector<ArgumentView> EmbeddedLaunch::View(std::span<const CallerArray> inputs,
                                               std::span<Tensor> values) const {
  using Kind = ArgumentSpec::Kind;
  const std::vector<int> aliases = FindAliases(inputs);
  std::vector<ArgumentView> views(inputs.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    ArgumentView& view = views[i];
    view.kind = i < embedded_.cluster.num_constants ? Kind::kConstant : Kind::kTensor;
    if (i >= embedded_.first_variable()) view.kind = Kind::kVariable;
    view.stable = values[i].valid();
    view.alias_of = aliases[i];
    view.value = &values[i];
    if (view.stable) continue;
    const bool writable = embedded_.inputs[i].kind == EmbeddedInput::Kind::kVariable;
    values[i] = inputs[i].Over(MakeRef<CallerBuffer>(i, inputs[i], writable));
  }
  return views;
}

absl::StatusOr<const CompiledCluster*> EmbeddedLaunch::CompiledFor(const RefPtr<PlanEntry>& plan) {
  // About what it takes TensorFlow to set the fallback up and warm it, so waiting this long at most
  // doubles the cost of declining. Most clusters compile sooner.
  using std::chrono::microseconds;
  constexpr microseconds kLeastPatience(100'000);
  constexpr microseconds kPatiencePerNode(400);
  constexpr microseconds kMostPatience(1'000'000);
  const microseconds patience =
      std::min(kLeastPatience + (kPatiencePerNode * embedded_.cluster.body.size()), kMostPatience);
  if (plan->result() == nullptr && !plans_.HandleMiss(plan, patience)) return nullptr;
  const PlanEntry::Result& result = *plan->result();
  if (result.ok()) return plans_.only_compiles() ? nullptr : &*result;
  if (embedded_.cluster.must_compile) {
    return Annotate(result.status(), "'", name_, "' must be compiled");
  }
  // A mistake in the graph, such as shapes that do not fit, is for the fallback to report.
  if (!absl::IsInvalidArgument(result.status())) plans_.WarnOfFailure(result.status());
  return nullptr;
}

absl::Status EmbeddedLaunch::Execute(const CompiledCluster& compiled, std::span<Tensor> values,
                                     std::span<Tensor> results, const LaunchStop& stop) {
  std::optional<Cancellation> timed;
  if (stop.timeout) timed.emplace(Cancellation::Clock::now() + *stop.timeout, stop.cancellation);
  const Cancellation* cancellation = timed ? &*timed : stop.cancellation;

  Device& device = compiler_.device();
  const bool on_host = device.kind() == DeviceKind::kCpu;
  absl::InlinedVector<const Tensor*, 16> parameters(compiled.parameter_arguments.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = &values[compiled.parameter_arguments[i]];
  }
  if (on_host) return compiled.executable->Run(parameters, results, nullptr, cancellation);

  absl::Status status = [&]() -> absl::Status {
    for (const int argument : compiled.parameter_arguments) {
      FRIT_ASSIGN_OR_RETURN(values[argument], TransferTo(device, values[argument]));
    }
    FRIT_RETURN_IF_ERROR(compiled.executable->Run(parameters, results, nullptr, cancellation));
    for (Tensor& result : results) {
      FRIT_ASSIGN_OR_RETURN(result, TransferToHost(result));
    }
    return absl::OkStatus();
  }();
  // No copy out of the caller's memory may still be queued on return.
  FRIT_RETURN_IF_ERROR(device.stream().Synchronize());
  return status;
}

absl::Status EmbeddedLaunch::Deliver(const CompiledCluster& compiled,
                                     std::span<const CallerArray> inputs, const Retainer& retainer,
                                     std::span<Tensor> results) const {
  // First no result may be left in memory that is about to change or go, as in a swap.
  for (int i = 0; i < std::ssize(results); ++i) {
    Tensor& result = results[i];
    const int target = i < num_outputs_ ? -1 : compiled.updated_arguments[i - num_outputs_];
    if (target >= 0 && !std::ranges::equal(result.shape(), inputs[target].shape)) {
      return Unimplemented("'", name_, "' would change the shape of the variable of node '",
                           embedded_.inputs[target].user, "' to ", DimsToString(result.shape()));
    }
    const CallerBuffer* shared = CallerBuffer::Of(result);
    if (shared == nullptr || shared->input() == target) continue;
    const int source = shared->input();
    if (retainer.CanRetain() && !embedded_.inputs[source].IsLocked() &&
        (target >= 0 || is_view_[i])) {
      result = Tensor(result.dtype(), result.shape(),
                      MakeRef<RetainedBuffer>(retainer, source, inputs[source]));
    } else {
      FRIT_ASSIGN_OR_RETURN(result, result.Clone());
    }
  }
  for (size_t i = 0; i < compiled.updated_arguments.size(); ++i) {
    const Tensor& value = results[num_outputs_ + i];
    void* variable = inputs[compiled.updated_arguments[i]].data;
    if (value.data() != variable && value.size() > 0) {
      std::memcpy(variable, value.data(), value.byte_size());
    }
  }
  return absl::OkStatus();
}

}  // namespace frit
