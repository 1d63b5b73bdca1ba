#include "jit/stablehlo/module_cache.h"

namespace frit {

std::shared_ptr<StablehloModule> ModuleCache::Find(absl::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

void ModuleCache::Insert(absl::string_view key, std::shared_ptr<StablehloModule> module) {
  Entries evicted;  // They go once the lock is free.
  const std::scoped_lock lock(mutex_);
  if (by_key_.contains(key)) return;
  bytes_ += module->byte_size();
  entries_.emplace_front(key, std::move(module));
  by_key_[entries_.front().first] = entries_.begin();
  while (bytes_ > max_bytes_ && entries_.size() > 1) {
    bytes_ -= entries_.back().second->byte_size();
    by_key_.erase(entries_.back().first);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }
}

}  // namespace frit
