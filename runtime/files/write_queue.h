#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

namespace frit {

// Runs the writes that nobody waits for, in order, on a thread that exists only while there is
// work. The process waits for them when it exits, though not long for uploads. Thread-safe.
class WriteQueue {
 public:
  // They are apart so that a slow network does not hold up the disk.
  static WriteQueue& ForDisk();
  static WriteQueue& ForUploads();

  // A cache may forget, so the job is dropped if too many are waiting. What it throws is ignored.
  void Submit(std::function<void()> job);
  // Waits for the jobs that have been submitted so far.
  void Flush();
  void FlushForAtMost(std::chrono::seconds limit);

 private:
  void Work();

  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::deque<std::function<void()>> waiting_;
  uint64_t submitted_ = 0;
  uint64_t ended_ = 0;
};

// For this thread, a limit on file sizes or a closed socket then fails the write, and does not end
// the process.
void BlockSignalsOfFailedWrites();

}  // namespace frit
