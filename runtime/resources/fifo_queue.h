#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/base/cancellation.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

// A queue of tuples of tensors, shared between runs and threads. A wait ends when its run is
// cancelled; `run` may be null.
class FifoQueue final : public Resource {
 public:
  static constexpr const char* kKind = "queue";
  using Tuple = std::vector<Tensor>;

  // `shapes` may be empty, and a negative capacity sets no limit.
  FifoQueue(std::string name, std::vector<DType> types, std::vector<PartialShape> shapes,
            int64_t capacity);
  const char* kind() const override { return kKind; }

  const std::vector<DType>& types() const { return types_; }
  const std::vector<PartialShape>& shapes() const { return shapes_; }
  int64_t size() const;
  bool is_closed() const;

  // Adds each as soon as there is room. Cancelled if the queue is closed.
  absl::Status Enqueue(std::vector<Tuple> tuples, const Cancellation* cancellation);
  // Takes `count` tuples at once. If the queue is closed with fewer it is OutOfRange, unless
  // `allow_fewer` and there are some.
  absl::StatusOr<std::vector<Tuple>> Dequeue(int64_t count, bool allow_fewer,
                                             const Cancellation* cancellation);
  // Enqueues that are already waiting go on, unless they are cancelled here.
  void Close(bool cancel_pending_enqueues);

 private:
  absl::Status Check(Tuple& tuple) const;
  absl::Status Await(std::unique_lock<std::mutex>& lock, const Cancellation* cancellation,
                     absl::FunctionRef<bool()> condition);

  const std::string name_;
  const std::vector<DType> types_;
  const std::vector<PartialShape> shapes_;
  const int64_t capacity_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Tuple> tuples_;
  // What waiting dequeues ask for. It counts as room, so that a batch may exceed the capacity.
  int64_t demand_ = 0;
  int pending_enqueues_ = 0;
  bool closed_ = false;
  bool enqueues_cancelled_ = false;
};

}  // namespace frit
