#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

// A mutex whose holder can tell that it keeps somebody waiting.
class WatchedMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    ++waiters_;
    mutex_.lock();
    --waiters_;
  }
  void unlock() { mutex_.unlock(); }
  bool is_awaited() const { return waiters_.load(std::memory_order_relaxed) > 0; }

 private:
  std::mutex mutex_;
  std::atomic<int> waiters_ = 0;
};

// A copy-on-write tensor. Reading shares the buffer, and a writer overwrites it only as its sole
// owner. So while anybody holds a reference to the buffer, its contents stay the same.
class Variable final : public Resource {
 public:
  static constexpr const char* kKind = "variable";

  Variable(std::string name, DType dtype) : name_(std::move(name)), dtype_(dtype) {}
  const char* kind() const override { return kKind; }

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }

  // In host memory. FailedPrecondition if it was never assigned.
  absl::StatusOr<Tensor> Read() const;
  // The type must be the variable's. Borrowed memory is copied.
  absl::Status Assign(Tensor value);
  bool IsInitialized() const;
  // Drops the value, as if it had never been assigned.
  void Reset();
  // Keeps the value in the device's memory from now on. This counts as no assignment.
  absl::Status MoveTo(Device& device);

 private:
  friend class VariableTransaction;

  absl::Status AssignLocked(Tensor value);

  std::string name_;
  DType dtype_;
  mutable WatchedMutex mutex_;
  Tensor value_;
  uint64_t version_ = 0;
};

// The variable behind a tensor that should hold one handle.
absl::StatusOr<RefPtr<Variable>> VariableFromHandle(const Tensor& handle);

// False too if the handle leads to no variable.
bool IsInitializedVariable(const Tensor& handle);

// The error of reading a variable that was never assigned.
absl::Status UninitializedVariableError(const std::string& name);

// One atomic step over several variables. It locks them all, in one global order, and snapshots
// them. The ones that are only read are released at once, and the rest when it is destroyed, so
// no concurrent update is lost. A variable may be listed more than once.
class VariableTransaction {
 public:
  struct Access {
    Variable* variable;  // Must outlive the transaction.
    bool writes;
  };

  explicit VariableTransaction(std::span<const Access> accesses);
  ~VariableTransaction();
  VariableTransaction(const VariableTransaction&) = delete;
  VariableTransaction& operator=(const VariableTransaction&) = delete;

  // The first access to the same variable as access `i`.
  int first_alias(int i) const { return entries_[i].first_alias; }
  // Not valid() if the variable was never assigned. For a written variable this is the variable's
  // own tensor and no copy, so IsExclusive() tells whether it may be updated in place.
  const Tensor& value(int i) const;
  // Counts the variable's assignments.
  uint64_t version(int i) const { return entries_[first_alias(i)].version; }
  // Some access to the variable must have `writes`. Call it after an update in place too.
  // Borrowed memory is copied.
  absl::Status Assign(int i, Tensor value);
  // Whether another thread is waiting for a variable that this holds. Any thread may ask.
  bool IsAwaited() const;

  // For kernels that compute on the host: brings every value(i) there.
  absl::Status MoveToHost();

 private:
  struct Entry {
    Variable* variable;
    int first_alias;
    bool holds_lock;
    uint64_t version;
    Tensor snapshot;
  };
  absl::InlinedVector<Entry, 4> entries_;
};

}  // namespace frit
