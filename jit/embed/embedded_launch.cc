#include "jit/embed/embedded_launch.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "cluster/analysis/input_uses.h"
#include "cluster/payoff.h"
#include "runtime/base/status.h"
#include "runtime/gpu/exchange.h"
#include "runtime/program/float_mode.h"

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

// About what it takes TensorFlow to set the fallback up and warm it, so waiting this long at most
// doubles the cost of declining. Most clusters compile sooner.
std::chrono::microseconds PatienceFor(const Cluster& cluster) {
  using std::chrono::microseconds;
  constexpr microseconds kLeastPatience(100'000);
  constexpr microseconds kPatiencePerNode(400);
  constexpr microseconds kMostPatience(1'000'000);
  return std::min(kLeastPatience + (kPatiencePerNode * cluster.body.size()), kMostPatience);
}

}  // namespace

EmbeddedLaunch::EmbeddedLaunch(std::shared_ptr<SharedCluster> shared)
    : shared_(std::move(shared)),
      num_outputs_(Summarize(embedded_.cluster).results),
      is_view_(FindViews(embedded_.cluster, num_outputs_)),
      may_have_aliases_(std::ranges::count_if(embedded_.inputs, &EmbeddedInput::IsLocked) > 1),
      weights_(embedded_.cluster.num_inputs(), shared_->engine->shelf(),
               shared_->compiler.prepared(), shared_->compiler.device()),
      launcher_(shared_->LauncherForNode()) {}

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

// Tensors over the caller's memory.
class EmbeddedLaunch::Arguments final : public LaunchArguments {
 public:
  Arguments(EmbeddedLaunch& launch, std::span<const CallerArray> inputs, const Retainer& retainer,
            const CallerAllocations* on_gpu = nullptr)
      : launch_(launch),
        embedded_(launch.embedded_),
        inputs_(inputs),
        retainer_(retainer),
        on_gpu_(on_gpu),
        values_(inputs.size()) {}

  bool are_on_host() const { return on_gpu_ == nullptr; }
  bool lack_a_variable() const {
    return std::ranges::any_of(inputs_.subspan(embedded_.first_variable()),
                               &CallerArray::is_missing);
  }

  // The caller has locked the variables for the whole launch, so this happens once.
  absl::StatusOr<std::span<const ArgumentView>> Acquire() override {
    if (views_.empty()) FRIT_RETURN_IF_ERROR(View());
    return std::span<const ArgumentView>(views_);
  }

  absl::Status Commit(std::span<const int> updated, std::span<Tensor> results) override;

 private:
  absl::Status View();

  EmbeddedLaunch& launch_;
  const EmbeddedCluster& embedded_;
  const std::span<const CallerArray> inputs_;
  const Retainer& retainer_;
  const CallerAllocations* const on_gpu_;
  absl::InlinedVector<Tensor, 8> values_;
  absl::InlinedVector<ArgumentView, 8> views_;
};

absl::StatusOr<bool> EmbeddedLaunch::Run(std::span<const CallerArray> inputs,
                                         const Retainer& retainer, std::span<Tensor> outputs,
                                         LaunchOptions options) {
  Arguments arguments(*this, inputs, retainer);
  return RunWith(arguments, outputs, options);
}

absl::StatusOr<bool> EmbeddedLaunch::RunOnGpu(std::span<const CallerArray> inputs,
                                              const CallerGpu& gpu,
                                              const CallerAllocations::Callbacks& callbacks,
                                              std::span<Tensor> outputs, LaunchOptions options) {
  const CallerAllocations allocations(gpu.device(), callbacks);
  const Retainer keeps_nothing;
  Arguments arguments(*this, inputs, keeps_nothing, &allocations);
  absl::StatusOr<bool> has_run;
  FRIT_RETURN_IF_ERROR(
      gpu.InTurn([&] { return (has_run = RunWith(arguments, outputs, options)).status(); }));
  return has_run;
}

inline absl::StatusOr<bool> EmbeddedLaunch::RunWith(Arguments& arguments, std::span<Tensor> outputs,
                                                    LaunchOptions options) {
  LaunchOutcome outcome{LaunchOutcome::Kind::kNoCode};
  if (!arguments.lack_a_variable()) {
    const ScopedFloatMode float_mode;
    options.patience = PatienceFor(embedded_.cluster);
    options.is_on_host = arguments.are_on_host();
    outcome = launcher_->Launch(arguments, outputs, options);
  }
  switch (outcome.kind) {
    using enum LaunchOutcome::Kind;
    case kRan: return true;
    case kFailed: return outcome.cause;
    case kCannotCompile:
      if (embedded_.cluster.must_compile)
        return Annotate(outcome.cause, "'", name_, "' must be compiled");
      // A mistake in the graph, such as shapes that do not fit, is for the fallback to report.
      if (!absl::IsInvalidArgument(outcome.cause)) launcher_->WarnOfFallback(outcome.cause);
      break;
    case kMishap: launcher_->WarnOfFallback(outcome.cause); break;
    default: break;
  }
  // Whatever went wrong, the executor's own kernels may succeed, or else say why in its own words.
  launcher_->CountFallback();
  return false;
}

absl::Status EmbeddedLaunch::Arguments::View() {
  using Kind = ArgumentSpec::Kind;
  uintptr_t stamp = 0;
  for (int i = embedded_.first_variable(); i < std::ssize(inputs_); ++i) {
    if (embedded_.Writes(i)) stamp += reinterpret_cast<uintptr_t>(inputs_[i].data);
  }
  FRIT_RETURN_IF_ERROR(launch_.weights_.Bind(inputs_, retainer_, stamp, values_));

  const std::vector<int> aliases =
      launch_.may_have_aliases_ ? launch_.FindAliases(inputs_) : std::vector<int>();
  views_.resize(inputs_.size());
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    ArgumentView& view = views_[i];
    view.kind = i < embedded_.cluster.num_constants ? Kind::kConstant : Kind::kTensor;
    if (i >= embedded_.first_variable()) view.kind = Kind::kVariable;
    view.stable = values_[i].valid();
    view.alias_of = aliases.empty() ? -1 : aliases[i];
    view.value = &values_[i];
    if (view.stable) continue;
    const bool writable = embedded_.inputs[i].kind == EmbeddedInput::Kind::kVariable;
    Device* const device =
        are_on_host() || view.kind == Kind::kConstant ? nullptr : &launch_.launcher_->device();
    values_[i] = inputs_[i].Over(MakeRef<CallerBuffer>(i, inputs_[i], writable, device));
    if (device != nullptr && !IsAlignedForVectors(inputs_[i].data)) {
      FRIT_ASSIGN_OR_RETURN(values_[i], CloneOnItsDevice(values_[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status EmbeddedLaunch::Arguments::Commit(std::span<const int> updated,
                                               std::span<Tensor> results) {
  const int outputs = launch_.num_outputs_;
  // First no result may be left in memory that is about to change or go, as in a swap.
  for (int i = 0; i < std::ssize(results); ++i) {
    Tensor& result = results[i];
    const int target = i < outputs ? -1 : updated[i - outputs];
    if (target >= 0 && !std::ranges::equal(result.shape(), inputs_[target].shape)) {
      return Unimplemented("'", launch_.name_, "' would change the shape of the variable of node '",
                           embedded_.inputs[target].user, "' to ", DimsToString(result.shape()));
    }
    const CallerBuffer* shared = CallerBuffer::Of(result);
    if (shared == nullptr && target < 0 && !are_on_host()) {
      FRIT_ASSIGN_OR_RETURN(result, on_gpu_->ForCaller(result));
    }
    if (shared == nullptr || shared->input() == target) continue;
    const int source = shared->input();
    const bool may_share =
        !embedded_.inputs[source].IsLocked() && (target >= 0 || launch_.is_view_[i]);
    if (may_share && retainer_.CanRetain()) {
      result = Tensor(result.dtype(), result.shape(),
                      MakeRef<RetainedBuffer>(retainer_, source, inputs_[source]));
    } else if (!may_share || are_on_host()) {
      FRIT_ASSIGN_OR_RETURN(result, CloneOnItsDevice(result));
    }
  }
  for (size_t i = 0; i < updated.size(); ++i) {
    const Tensor& value = results[outputs + i];
    void* variable = inputs_[updated[i]].data;
    if (value.data() == variable || value.size() == 0) continue;
    if (are_on_host()) {
      std::memcpy(variable, value.data(), value.byte_size());
    } else {
      GpuStream& stream = static_cast<GpuDevice*>(value.device())->stream();
      FRIT_RETURN_IF_ERROR(stream.CopyOnDevice(value.data(), variable, value.byte_size()));
    }
  }
  return absl::OkStatus();
}

}  // namespace frit
