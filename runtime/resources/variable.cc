#include "runtime/resources/variable.h"

#include <algorithm>
#include <utility>

#include "runtime/base/status.h"
#include "runtime/device/device.h"

namespace frit {

bool IsInitializedVariable(const Tensor& handle) {
  const absl::StatusOr<RefPtr<Variable>> variable = VariableFromHandle(handle);
  return variable.ok() && (*variable)->IsInitialized();
}

absl::Status UninitializedVariableError(const std::string& name) {
  return FailedPrecondition("the variable '", name,
                            "' is uninitialized: nothing was assigned to it");
}

absl::StatusOr<Tensor> Variable::Read() const {
  const std::lock_guard lock(mutex_);
  if (!value_.valid()) return UninitializedVariableError(name_);
  return TransferToHost(value_);
}

absl::Status Variable::MoveTo(Device& device) {
  const std::lock_guard lock(mutex_);
  if (IsPlain(value_.dtype()) && value_.device() != &device) {
    FRIT_ASSIGN_OR_RETURN(value_, TransferTo(device, value_));
  }
  return absl::OkStatus();
}

absl::Status Variable::Assign(Tensor value) {
  const std::lock_guard lock(mutex_);
  return AssignLocked(std::move(value));
}

absl::Status Variable::AssignLocked(Tensor value) {
  if (value.dtype() != dtype_) {
    return InvalidArgument("cannot assign ", value.TypeToString(), " to the variable '", name_,
                           "', whose type is ", DTypeName(dtype_));
  }
  if (value.buffer()->IsBorrowed()) {
    FRIT_ASSIGN_OR_RETURN(value, CloneOnItsDevice(value));
  }
  value_ = std::move(value);
  ++version_;
  return absl::OkStatus();
}

bool Variable::IsInitialized() const {
  const std::lock_guard lock(mutex_);
  return value_.valid();
}

void Variable::Reset() {
  const std::lock_guard lock(mutex_);
  value_ = Tensor();
  ++version_;
}

absl::StatusOr<RefPtr<Variable>> VariableFromHandle(const Tensor& handle) {
  FRIT_ASSIGN_OR_RETURN(const ResourceSlot* slot, SlotFromHandle(handle));
  absl::StatusOr<RefPtr<Variable>> variable = slot->Get<Variable>();
  if (absl::IsNotFound(variable.status())) return UninitializedVariableError(slot->name());
  return variable;
}

VariableTransaction::VariableTransaction(std::span<const Access> accesses)
    : entries_(accesses.size()) {
  // Sorting by address gives the order of locking, and puts aliases behind their first access.
  absl::InlinedVector<std::pair<uintptr_t, int>, 16> order(accesses.size());
  for (int i = 0; i < std::ssize(accesses); ++i) {
    order[i] = {reinterpret_cast<uintptr_t>(accesses[i].variable), i};
  }
  std::sort(order.begin(), order.end());

  int first = -1;
  for (const auto& [address, i] : order) {
    Variable* variable = accesses[i].variable;
    if (first < 0 || entries_[first].variable != variable) {
      first = i;
      variable->mutex_.lock();
    }
    entries_[i].variable = variable;
    entries_[i].first_alias = first;
    entries_[first].holds_lock |= accesses[i].writes;
  }

  for (int i = 0; i < std::ssize(entries_); ++i) {
    Entry& entry = entries_[i];
    if (entry.first_alias != i) continue;
    entry.version = entry.variable->version_;
    if (entry.holds_lock) continue;
    entry.snapshot = entry.variable->value_;
    entry.variable->mutex_.unlock();
  }
}

VariableTransaction::~VariableTransaction() {
  for (const Entry& entry : entries_) {
    if (entry.holds_lock) entry.variable->mutex_.unlock();
  }
}

const Tensor& VariableTransaction::value(int i) const {
  const Entry& entry = entries_[first_alias(i)];
  return entry.holds_lock ? entry.variable->value_ : entry.snapshot;
}

bool VariableTransaction::IsAwaited() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.holds_lock && entry.variable->mutex_.is_awaited();
  });
}

absl::Status VariableTransaction::MoveToHost() {
  for (Entry& entry : entries_) {
    Tensor& value = entry.holds_lock ? entry.variable->value_ : entry.snapshot;
    if (!value.valid() || value.device() == nullptr) continue;
    FRIT_ASSIGN_OR_RETURN(value, TransferToHost(value));
  }
  return absl::OkStatus();
}

absl::Status VariableTransaction::Assign(int i, Tensor value) {
  Entry& entry = entries_[first_alias(i)];
  if (!entry.holds_lock) {
    return Internal("the variable '", entry.variable->name(), "' was not locked for writing");
  }
  FRIT_RETURN_IF_ERROR(entry.variable->AssignLocked(std::move(value)));
  entry.version = entry.variable->version_;
  return absl::OkStatus();
}

}  // namespace frit
