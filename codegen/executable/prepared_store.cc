#include "codegen/executable/prepared_store.h"

#include <utility>

#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<PreparedRef> PreparedStore::Prepare(
    Device& device, const std::string& recipe, std::vector<Tensor> sources,
    absl::FunctionRef<absl::StatusOr<Tensor>(std::span<const Tensor>)> make) {
  std::vector<const Buffer*> addresses;
  addresses.reserve(sources.size());
  for (const Tensor& source : sources) addresses.push_back(source.buffer().get());
  const Key key(&device, recipe, std::move(addresses));
  {
    const std::scoped_lock lock(values_mutex_);
    const auto found = values_.find(key);
    if (PreparedRef known = found == values_.end() ? nullptr : found->second.lock()) return known;
  }

  std::vector<Tensor> on_device;
  for (const Tensor& source : sources) {
    FRIT_ASSIGN_OR_RETURN(on_device.emplace_back(), TransferTo(device, source));
  }
  FRIT_ASSIGN_OR_RETURN(Tensor value, make(on_device));
  auto made =
      std::make_shared<const PreparedValue>(PreparedValue{std::move(sources), std::move(value)});

  const std::scoped_lock lock(values_mutex_);
  if (values_.size() >= sweep_at_) {
    absl::erase_if(values_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = (2 * values_.size()) + 64;
  }
  std::weak_ptr<const PreparedValue>& entry = values_[key];
  if (PreparedRef earlier = entry.lock()) return earlier;
  entry = made;
  return made;
}

absl::StatusOr<PreparedRef> PreparedStore::Upload(Device& device, const Tensor& constant) {
  return Prepare(
      device, "", {constant},
      [](std::span<const Tensor> copies) -> absl::StatusOr<Tensor> { return copies[0]; });
}

void PreparedStore::Register(PreparedKeeper& keeper) {
  const std::scoped_lock lock(keepers_mutex_);
  keepers_.insert(&keeper);
}

void PreparedStore::Unregister(PreparedKeeper& keeper) {
  const std::scoped_lock lock(keepers_mutex_);
  keepers_.erase(&keeper);
}

void PreparedStore::Release(std::span<const RefPtr<Buffer>> sources) {
  absl::flat_hash_set<const Buffer*> addresses;
  for (const RefPtr<Buffer>& source : sources) addresses.insert(source.get());
  const std::scoped_lock lock(keepers_mutex_);
  for (PreparedKeeper* keeper : keepers_) keeper->Release(addresses);
}

}  // namespace frit
