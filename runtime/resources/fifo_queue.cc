#include "runtime/resources/fifo_queue.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// How long a wait may take to notice that its run was cancelled.
constexpr std::chrono::milliseconds kCancellationLatency(10);

}  // namespace

FifoQueue::FifoQueue(std::string name, std::vector<DType> types, std::vector<PartialShape> shapes,
                     int64_t capacity)
    : name_(std::move(name)),
      types_(std::move(types)),
      shapes_(std::move(shapes)),
      capacity_(capacity) {
  FRIT_CHECK(shapes_.empty() || shapes_.size() == types_.size());
}

int64_t FifoQueue::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(tuples_);
}

bool FifoQueue::is_closed() const {
  const std::lock_guard lock(mutex_);
  return closed_;
}

// Also copies borrowed memory, because the tuple outlives its run.
absl::Status FifoQueue::Check(Tuple& tuple) const {
  if (tuple.size() != types_.size()) {
    return InvalidArgument("the queue '", name_, "' takes ", types_.size(), " components, got ",
                           tuple.size());
  }
  for (size_t i = 0; i < tuple.size(); ++i) {
    const PartialShape shape = shapes_.empty() ? PartialShape() : shapes_[i];
    if (tuple[i].dtype() != types_[i] || !shape.Accepts(tuple[i].shape())) {
      return InvalidArgument("component ", i, " of the queue '", name_, "' must be ",
                             DTypeName(types_[i]), shape.ToString(), ", got ",
                             tuple[i].TypeToString());
    }
    if (tuple[i].buffer()->IsBorrowed()) {
      FRIT_ASSIGN_OR_RETURN(tuple[i], tuple[i].Clone());
    }
  }
  return absl::OkStatus();
}

absl::Status FifoQueue::Await(std::unique_lock<std::mutex>& lock, const Cancellation* cancellation,
                              absl::FunctionRef<bool()> condition) {
  while (!condition()) {
    FRIT_RETURN_IF_ERROR(CheckNotCancelled(cancellation));
    changed_.wait_for(lock, kCancellationLatency);
  }
  return absl::OkStatus();
}

absl::Status FifoQueue::Enqueue(std::vector<Tuple> tuples, const Cancellation* cancellation) {
  for (Tuple& tuple : tuples) FRIT_RETURN_IF_ERROR(Check(tuple));
  const auto closed_error = [&] {
    return absl::CancelledError(absl::StrCat("the queue '", name_, "' is closed"));
  };
  std::unique_lock lock(mutex_);
  if (closed_) return closed_error();
  ++pending_enqueues_;
  const absl::Cleanup finish = [this] {
    --pending_enqueues_;
    changed_.notify_all();
  };
  for (Tuple& tuple : tuples) {
    FRIT_RETURN_IF_ERROR(Await(lock, cancellation, [this] {
      return enqueues_cancelled_ || capacity_ < 0 || std::ssize(tuples_) - demand_ < capacity_;
    }));
    if (enqueues_cancelled_) return closed_error();
    tuples_.push_back(std::move(tuple));
    changed_.notify_all();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FifoQueue::Tuple>> FifoQueue::Dequeue(int64_t count, bool allow_fewer,
                                                                 const Cancellation* cancellation) {
  std::unique_lock lock(mutex_);
  demand_ += count;
  changed_.notify_all();
  const absl::Status waited = Await(lock, cancellation, [&] {
    return std::ssize(tuples_) >= count || (closed_ && pending_enqueues_ == 0);
  });
  demand_ -= count;
  FRIT_RETURN_IF_ERROR(waited);
  const int64_t available = std::min(count, std::ssize(tuples_));
  if (available < count && (!allow_fewer || available == 0)) {
    return OutOfRange("the queue '", name_, "' is closed, and has ", available, " of the ", count,
                      " elements requested");
  }
  std::vector<Tuple> taken(std::make_move_iterator(tuples_.begin()),
                           std::make_move_iterator(tuples_.begin() + available));
  tuples_.erase(tuples_.begin(), tuples_.begin() + available);
  return taken;
}

void FifoQueue::Close(bool cancel_pending_enqueues) {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  enqueues_cancelled_ |= cancel_pending_enqueues;
  changed_.notify_all();
}

}  // namespace frit
