#include "jit/cli/progress.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "frit/frit.hpp"

namespace frit::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kEraseLine = "\r\033[K";

bool HasTerminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

Progress::Progress(std::string activity) : activity_(std::move(activity)) {
  if (HasTerminal()) thread_ = std::thread(&Progress::Show, this);
}

Progress::~Progress() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void Progress::Set(std::string activity) {
  const std::scoped_lock lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::Show() {
  const auto start = std::chrono::steady_clock::now();
  const auto has_ended = [&] { return has_ended_; };
  std::unique_lock lock(mutex_);
  if (ended_.wait_for(lock, 1s, has_ended)) return;
  do {
    const double kernels = ProcessStats().at("kernels_compiled");
    // The cursor goes back, so that a warning overwrites the line and does not follow it.
    absl::FPrintF(stderr, "%sfrit: %s, %d s%s\r", kEraseLine, activity_,
                  (std::chrono::steady_clock::now() - start) / 1s,
                  kernels > 0 ? absl::StrFormat(" (%.0f kernels compiled)", kernels) : "");
  } while (!ended_.wait_for(lock, 500ms, has_ended));
  std::fputs(kEraseLine, stderr);
}

}  // namespace frit::cli
