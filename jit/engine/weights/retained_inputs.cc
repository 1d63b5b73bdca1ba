#include "jit/engine/weights/retained_inputs.h"

#include <utility>

#include "runtime/base/status.h"

namespace frit {

RetainedInputs::~RetainedInputs() {
  slots_.clear();
  shelf_.Sweep(prepared_);
}

bool RetainedInputs::Slot::Observe(bool has_changed) {
  if (has_changed) {
    held.reset();
    ++changes;
  }
  if (tracker->Observe(changes)) return true;
  tracker.emplace();
  resting = std::exchange(next_rest, 4 * next_rest);
  return false;
}

absl::Status RetainedInputs::Bind(std::span<const CallerArray> inputs, const Retainer& retainer,
                                  uintptr_t stamp, std::span<Tensor> values) {
  if (!retainer.CanRetain()) return absl::OkStatus();
  std::unique_lock lock(mutex_);
  bool should_sweep = std::exchange(stamp_, stamp) != stamp;
  should_sweep |= ++runs_ % kRunsPerSweep == 0;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const CallerArray& input = inputs[i];
    Slot& slot = slots_[i];
    if (!input.stable || input.byte_size() == 0) continue;
    if (slot.resting > 0) {
      --slot.resting;
      continue;
    }
    RefPtr<Buffer> buffer = slot.held ? slot.held->BufferFor(input) : RefPtr<Buffer>();
    should_sweep |= !buffer;
    if (!slot.Observe(!buffer)) continue;
    if (!buffer) {
      FRIT_ASSIGN_OR_RETURN(slot.held, shelf_.Hold(i, input, retainer, device_));
      buffer = slot.held->BufferFor(input);
    }
    if (buffer) values[i] = input.Over(std::move(buffer));
  }
  lock.unlock();
  if (should_sweep) shelf_.Sweep(prepared_);
  return absl::OkStatus();
}

}  // namespace frit
