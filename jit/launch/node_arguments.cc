#include "jit/launch/node_arguments.h"

#include "runtime/base/status.h"

namespace frit {
namespace {

using Kind = ArgumentSpec::Kind;

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

InputHistory::InputHistory(const Node& launch, const Cluster& cluster)
    : trackers_(cluster.num_inputs()) {
  const int first_variable = cluster.num_constants + cluster.num_arguments;
  for (int i = cluster.num_constants; i < cluster.num_inputs(); ++i) {
    if (i < first_variable ? IsStoredValue(launch.inputs[i])
                           : !cluster.writes_resource[i - first_variable]) {
      trackers_[i] = std::make_unique<StabilityTracker>();
    }
  }
}

absl::Status NodeArguments::FindVariables() {
  variables_.reserve(cluster_.num_resources());
  for (const Tensor& handle : inputs_.subspan(first_variable())) {
    FRIT_ASSIGN_OR_RETURN(variables_.emplace_back(), VariableFromHandle(handle));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::span<const ArgumentView>> NodeArguments::Acquire() {
  views_.clear();
  views_.resize(inputs_.size());
  ViewTensors();
  if (variables_.empty()) return std::span<const ArgumentView>(views_);

  absl::InlinedVector<VariableTransaction::Access, 8> accesses(variables_.size());
  for (int i = 0; i < std::ssize(variables_); ++i) {
    accesses[i] = {variables_[i].get(), cluster_.writes_resource[i]};
  }
  // A variable stays where it was last needed, so a warm step moves none. If a host op takes one
  // back before the lock is ours, we start again.
  const bool on_host = device_.kind() == DeviceKind::kCpu;
  for (transaction_.emplace(accesses); !on_host && !AreAllOnDevice();
       transaction_.emplace(accesses)) {
    transaction_.reset();
    for (const RefPtr<Variable>& variable : variables_)
      FRIT_RETURN_IF_ERROR(variable->MoveTo(device_));
  }
  if (on_host) FRIT_RETURN_IF_ERROR(transaction_->MoveToHost());
  ViewVariables();
  return std::span<const ArgumentView>(views_);
}

absl::Status NodeArguments::Commit(std::span<const int> updated, std::span<Tensor> results) {
  const std::span<Tensor> values = results.last(updated.size());
  for (size_t i = 0; i < updated.size(); ++i) {
    FRIT_RETURN_IF_ERROR(transaction_->Assign(updated[i] - first_variable(), std::move(values[i])));
  }
  return absl::OkStatus();
}

bool NodeArguments::AreAllOnDevice() const {
  for (int i = 0; i < std::ssize(variables_); ++i) {
    const Tensor& value = transaction_->value(i);
    if (IsPlain(value.dtype()) && value.device() != &device_) return false;
  }
  return true;
}

void NodeArguments::ViewTensors() {
  for (int i = 0; i < first_variable(); ++i) {
    ArgumentView& view = views_[i];
    view.kind = i < cluster_.num_constants ? Kind::kConstant : Kind::kTensor;
    view.value = &inputs_[i];
    if (StabilityTracker* tracker = history_.tracker(i)) {
      const Buffer* buffer = view.value->buffer().get();
      view.stable = !buffer->IsBorrowed() && tracker->Observe(AddressOf(buffer));
    }
  }
}

void NodeArguments::ViewVariables() {
  for (int i = 0; i < std::ssize(variables_); ++i) {
    ArgumentView& view = views_[first_variable() + i];
    view.kind = Kind::kVariable;
    view.value = &transaction_->value(i);
    view.declared = variables_[i]->dtype();
    view.name = &variables_[i]->name();
    if (const int first = transaction_->first_alias(i); first != i) {
      view.alias_of = first_variable() + first;
      if (cluster_.writes_resource[i]) views_[view.alias_of].stable = false;
    } else if (StabilityTracker* tracker = history_.tracker(first_variable() + i)) {
      // The same handle may lead to another variable next time.
      view.stable =
          tracker->Observe((AddressOf(variables_[i].get()) << 16) + transaction_->version(i));
    }
  }
}

}  // namespace frit
