#pragma once

#include <memory>
#include <mutex>

#include "jit/tensorflow/library.h"
#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// Ends one run of a launch node from another thread, whether it is compiled or in the fallback.
class Stop {
 public:
  Stop() { Check(library.cancellation_create(&cancellation_)); }
  ~Stop() { library.cancellation_free(cancellation_); }
  Stop(const Stop&) = delete;
  Stop& operator=(const Stop&) = delete;

  const FritCancellation* cancellation() const { return cancellation_; }

  void Request() {
    library.cancellation_cancel(cancellation_);
    const std::scoped_lock lock(mutex_);
    is_requested_ = true;
    CloseSession();
  }

  // A request closes this session, which only this run may be using. Null for none.
  // Returns whether there has been a request.
  bool Watch(std::shared_ptr<TF_DeprecatedSession> session) {
    const std::scoped_lock lock(mutex_);
    session_ = std::move(session);
    if (is_requested_) CloseSession();
    return is_requested_;
  }

 private:
  void CloseSession() const {
    const Owned<TF_Status> ignored(tf.NewStatus());
    if (session_ != nullptr) tf.CloseDeprecatedSession(session_.get(), ignored.get());
  }

  FritCancellation* cancellation_ = nullptr;
  std::mutex mutex_;
  bool is_requested_ = false;
  std::shared_ptr<TF_DeprecatedSession> session_;
};

}  // namespace frit::plugin
