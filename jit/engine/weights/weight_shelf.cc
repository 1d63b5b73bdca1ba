#include "jit/engine/weights/weight_shelf.h"

#include <cstring>

#include "runtime/base/status.h"

namespace frit {

RefPtr<Buffer> HeldWeight::BufferFor(const CallerArray& input) const {
  std::unique_lock lock(mutex_);
  if (!memory_ || memory_->data() != input.data || memory_->size() != input.byte_size()) return {};
  if (static_cast<bool>(copy_) != input.may_be_overwritten) return {};
  if (!copy_) return on_device_;
  const RefPtr<Buffer> copy = copy_;
  const RefPtr<Buffer> buffer = on_device_;
  lock.unlock();
  return std::memcmp(copy->data(), input.data, input.byte_size()) == 0 ? buffer : RefPtr<Buffer>();
}

bool HeldWeight::IsAbandoned() const {
  const std::scoped_lock lock(mutex_);
  return memory_ && memory_->IsAbandoned();
}

RefPtr<Buffer> HeldWeight::Retire() {
  const std::scoped_lock lock(mutex_);
  memory_ = {};
  copy_ = {};
  return std::exchange(on_device_, {});
}

absl::StatusOr<std::shared_ptr<const HeldWeight>> WeightShelf::Hold(int input,
                                                                    const CallerArray& array,
                                                                    const Retainer& retainer,
                                                                    Device& device) {
  const Key key(array.data, array.byte_size());
  std::shared_ptr<HeldWeight> earlier;  // Outlives the lock, which its deleter takes.
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = held_.find(key); found != held_.end()) earlier = found->second.lock();
  }
  if (earlier != nullptr && earlier->BufferFor(array)) return earlier;
  if (earlier != nullptr) Retire(*earlier);

  std::shared_ptr<HeldWeight> weight(new HeldWeight,
                                     [self = shared_from_this()](HeldWeight* dropped) {
                                       self->Retire(*dropped);
                                       delete dropped;
                                     });
  weight->memory_ = MakeRef<RetainedBuffer>(retainer, input, array);
  Tensor value = array.Over(weight->memory_);
  if (array.may_be_overwritten) {
    FRIT_ASSIGN_OR_RETURN(value, value.Clone());
    weight->copy_ = value.buffer();
  }
  FRIT_ASSIGN_OR_RETURN(value, TransferTo(device, value));
  weight->on_device_ = value.buffer();

  // Of two threads that arrive together, the second must not keep a reference that no sweep sees.
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<HeldWeight>& entry = held_[key];
  if (entry.owner_before(earlier) || earlier.owner_before(entry)) {
    if (std::shared_ptr<HeldWeight> raced = entry.lock()) return raced;
  }
  entry = weight;
  return weight;
}

void WeightShelf::Retire(HeldWeight& weight) {
  RefPtr<Buffer> buffer = weight.Retire();
  const std::scoped_lock lock(mutex_);
  if (buffer) retired_.push_back(std::move(buffer));
}

void WeightShelf::Sweep(PreparedStore& prepared) {
  std::vector<std::shared_ptr<HeldWeight>> weights;
  std::unique_lock lock(mutex_);
  absl::erase_if(held_, [](const auto& entry) { return entry.second.expired(); });
  weights.reserve(held_.size());
  for (const auto& [key, weight] : held_) weights.push_back(weight.lock());
  lock.unlock();

  for (const std::shared_ptr<HeldWeight>& weight : std::exchange(weights, {})) {
    if (weight != nullptr && weight->IsAbandoned()) Retire(*weight);
  }

  lock.lock();
  const std::vector<RefPtr<Buffer>> retired = std::exchange(retired_, {});
  lock.unlock();
  if (!retired.empty()) prepared.Release(retired);
}

}  // namespace frit
