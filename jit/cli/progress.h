#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace frit::cli {

// While it lives, and once it has for a second, a line on the terminal says what is going on. It
// does nothing unless standard error is a terminal.
class Progress {
 public:
  // `activity` is such as "loading". There may be one Progress at a time.
  explicit Progress(std::string activity);
  // Erases the line.
  ~Progress();

  void Set(std::string activity);

 private:
  void Show();

  std::mutex mutex_;
  std::condition_variable ended_;
  std::string activity_;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace frit::cli
