#include "runtime/tensor/run_memory.h"

#include <string>
#include <utility>

#include "runtime/base/exceptions.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// So much is not counted in each run, so that one of a few small tensors pays nothing for this.
constexpr int64_t kFreeBytes = 64 << 10;
constexpr int64_t kOverheadBytes = 128;  // Of each buffer.

struct ThreadState {
  RunMemory* memory = nullptr;
  int64_t free_bytes = 0;
  int64_t reserved_text = 0;
};
constinit thread_local ThreadState state;

}  // namespace

RunMemory::Scope::Scope(RunMemory& memory) : outer_(std::exchange(state.memory, &memory)) {
  if (outer_ != &memory) state = {&memory, kFreeBytes};
}

RunMemory::Scope::~Scope() { state.memory = outer_; }

RunMemory& RunMemory::CurrentOrNew() {
  if (state.memory != nullptr) return *state.memory;
  // The last run's will do once no tensor is charged to it, which spares a small run an allocation.
  thread_local RefPtr<RunMemory> latest;
  if (!latest || !latest->IsUnique()) latest = MakeRef<RunMemory>();
  return *latest;
}

absl::Status RunMemory::CheckRoomFor(int64_t bytes) const {
  const int64_t held = bytes_.load(std::memory_order_relaxed);
  if (bytes <= CurrentLimits().run_bytes - held) return absl::OkStatus();
  return OverLimit(&Limits::run_bytes,
                   absl::StrCat("the run holds ", held, " bytes, and needs ", bytes, " more"));
}

absl::Status MemoryCharge::Add(int64_t bytes) {
  ThreadState& thread = state;
  if (thread.memory == nullptr) return absl::OkStatus();
  if (bytes + kOverheadBytes <= thread.free_bytes) {
    thread.free_bytes -= bytes + kOverheadBytes;
    return absl::OkStatus();
  }
  if (!memory_) {
    memory_ = RefPtr<RunMemory>(thread.memory);
    bytes += kOverheadBytes;
  }
  FRIT_RETURN_IF_ERROR(memory_->CheckRoomFor(bytes));
  memory_->bytes_.fetch_add(bytes, std::memory_order_relaxed);
  bytes_ += bytes;
  return absl::OkStatus();
}

void ReserveText(int64_t bytes) {
  ThreadState& thread = state;
  const int64_t total = thread.reserved_text += bytes;
  if (total <= kFreeBytes || thread.memory == nullptr) return;
  const absl::Status status =
      total > CurrentLimits().tensor_bytes
          ? OverLimit(&Limits::tensor_bytes,
                      absl::StrCat("its strings would take ", total, " bytes or more"))
          : thread.memory->CheckRoomFor(total);
  if (!status.ok()) throw LimitError(std::string(status.message()));
}

void ForgetReservedText() { state.reserved_text = 0; }

}  // namespace frit
