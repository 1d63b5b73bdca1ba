#include "jit/jax/completion.h"

#include <utility>

namespace frit::jax {

void Check(FritError* error) {
  if (const OwnedError owned(error); owned != nullptr) {
    throw Failure(frit_error_code(error), frit_error_message(error));
  }
}

void Completion::Finish(std::optional<Failure> failure) {
  std::unique_lock lock(mutex_);
  is_finished_ = true;
  failure_ = std::move(failure);
  const std::vector<Callback> callbacks = std::move(callbacks_);
  lock.unlock();
  finished_.notify_all();
  for (const Callback& callback : callbacks) callback(failure_);
}

bool Completion::is_finished() const {
  const std::scoped_lock lock(mutex_);
  return is_finished_;
}

void Completion::Wait() const {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return is_finished_; });
  if (failure_) throw Failure(*failure_);
}

void Completion::Then(Callback callback) {
  std::unique_lock lock(mutex_);
  if (!is_finished_) return callbacks_.push_back(std::move(callback));
  lock.unlock();
  callback(failure_);
}

RunQueue::RunQueue() {
  FritCancellation* cancellation = nullptr;
  Check(frit_cancellation_create(&cancellation));
  cancellation_.reset(cancellation);
  thread_ = std::thread(&RunQueue::Serve, this);
}

RunQueue::~RunQueue() {
  frit_cancellation_cancel(cancellation_.get());
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::shared_ptr<Completion> RunQueue::Submit(Work work) {
  constexpr size_t kMostWaiting = 32;
  auto completion = std::make_shared<Completion>();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.size() < kMostWaiting; });
  waiting_.emplace_back(std::move(work), completion);
  lock.unlock();
  changed_.notify_all();
  return completion;
}

void RunQueue::Serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    auto [work, completion] = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    changed_.notify_all();
    // The work lets go of its arguments first, so that the next run can overwrite them.
    completion->Finish(Attempt([&] { std::exchange(work, {})(cancellation_.get()); }));
  }
}

}  // namespace frit::jax
