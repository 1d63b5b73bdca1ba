#include "jit/engine/remote/backoff.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "runtime/base/warning.h"

namespace frit {
namespace {

constexpr std::chrono::seconds kFirstPause{10};
constexpr std::chrono::seconds kLongestPause{600};

}  // namespace

Backoff& Backoff::For(const std::string& remote) {
  static std::mutex mutex;
  static auto* const kAll = new std::map<std::string, Backoff>;  // Uploads go on during exit.
  const std::scoped_lock lock(mutex);
  return kAll->try_emplace(remote, remote).first->second;
}

bool Backoff::MayTry(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  return now >= resume_;
}

void Backoff::Succeeded() {
  const std::scoped_lock lock(mutex_);
  pause_ = {};
}

void Backoff::Pause(std::chrono::seconds retry_after, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (now < resume_) return;  // Calls that were made together count as one failure.
  const std::chrono::seconds least = retry_after.count() > 0 ? retry_after : kFirstPause;
  pause_ = std::min(std::max(least, 2 * pause_), kLongestPause);
  resume_ = now + pause_;
}

void Backoff::WarnOnce(const absl::Status& error) {
  std::call_once(warned_, [&] {
    Warn(absl::StrCat(remote_, ": ", error.message(), "; going on without it"));
  });
}

}  // namespace frit
