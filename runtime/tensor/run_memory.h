#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "runtime/program/ref_ptr.h"

namespace frit {

// The host memory that one run has allocated and that is still alive, which --max_run_bytes bounds.
class RunMemory final : public RefCounted {
 public:
  // Makes this thread's allocations count towards a run.
  class Scope {
   public:
    explicit Scope(RunMemory& memory);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    RunMemory* outer_;
  };

  // This thread's, or a new one outside any run, which lasts until this thread asks again.
  static RunMemory& CurrentOrNew();

 private:
  friend class MemoryCharge;
  friend void ReserveText(int64_t bytes);

  absl::Status CheckRoomFor(int64_t bytes) const;

  std::atomic<int64_t> bytes_{0};
};

// A buffer's part in the memory of the run that made it, if any did.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(MemoryCharge&&) = default;
  ~MemoryCharge() {
    if (memory_) memory_->bytes_.fetch_sub(bytes_, std::memory_order_relaxed);
  }

  // Fails if this thread's run has no room for it. Only for a buffer that is not shared yet.
  absl::Status Add(int64_t bytes);

 private:
  RefPtr<RunMemory> memory_;
  int64_t bytes_ = 0;
};

// A kernel that may write far more text than it reads calls this before each piece. It throws
// LimitError once the pieces would pass a limit.
void ReserveText(int64_t bytes);
// The executor calls this after each such kernel, whose text is then charged to its outputs.
void ForgetReservedText();

// Reserves and copies. Padding is most of many tensors of strings, so an empty one is quick.
inline void CopyText(const std::string& from, std::string& to) {
  if (from.empty()) return to.clear();
  ReserveText(std::ssize(from));
  to = from;
}

}  // namespace frit
