#include "jit/embed/retained_inputs.h"

#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<std::shared_ptr<const HeldWeight>> WeightShelf::Hold(int input,
                                                                    const CallerArray& array,
                                                                    const Retainer& retainer,
                                                                    Device& device) {
  const Key key(array.data, array.byte_size());
  std::shared_ptr<const HeldWeight> weight;  // Outlives the lock, which its deleter takes.
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = held_.find(key); found != held_.end()) weight = found->second.lock();
  }
  if (weight != nullptr) return weight;

  const Tensor memory = array.Over(retainer.Retain(input, array));
  FRIT_ASSIGN_OR_RETURN(const Tensor on_device, TransferTo(device, memory));
  weight.reset(new HeldWeight{memory.buffer(), on_device.buffer()},
               [self = shared_from_this(), key](const HeldWeight* dropped) {
                 self->Forget(key);
                 delete dropped;
               });
  const std::scoped_lock lock(mutex_);
  held_[key] = weight;
  return weight;
}

void WeightShelf::Forget(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = held_.find(key);
  if (found != held_.end() && found->second.expired()) held_.erase(found);
}

bool RetainedInputs::Slot::Observe(const CallerArray& input) {
  if (resting > 0) {
    --resting;
    return false;
  }
  if (!held || held->memory->data() != input.data || held->memory->size() != input.byte_size()) {
    held.reset();
    ++changes;
  }
  if (tracker->Observe(changes)) return true;
  tracker.emplace();
  resting = std::exchange(next_rest, 4 * next_rest);
  return false;
}

absl::Status RetainedInputs::Bind(std::span<const CallerArray> inputs, const Retainer& retainer,
                                  std::span<Tensor> values) {
  if (!retainer.CanRetain()) return absl::OkStatus();
  std::unique_lock lock(mutex_, std::defer_lock);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const CallerArray& input = inputs[i];
    if (!input.stable || input.byte_size() == 0) continue;
    if (!lock) lock.lock();
    Slot& slot = slots_[i];
    if (!slot.Observe(input)) continue;
    if (!slot.held) {
      FRIT_ASSIGN_OR_RETURN(slot.held, shelf_->Hold(i, input, retainer, device_));
    }
    values[i] = input.Over(slot.held->on_device);
  }
  return absl::OkStatus();
}

}  // namespace frit
