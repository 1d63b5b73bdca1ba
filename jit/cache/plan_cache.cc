#include "jit/cache/plan_cache.h"

#include <array>

#include "jit/diagnostics/exceptions.h"
#include "runtime/base/status.h"

namespace frit {

int64_t PlanBudget::byte_size() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

PlanCache::PlanCache(PlanBudget& budget) : budget_(budget) {
  const std::scoped_lock lock(budget_.mutex_);
  budget_.caches_.push_back(this);
}

PlanCache::~PlanCache() {
  const std::scoped_lock lock(budget_.mutex_);
  std::erase(budget_.caches_, this);
  for (const auto& [hash, entry] : entries_) budget_.bytes_ -= entry->charged_bytes_;
}

RefPtr<PlanEntry> PlanCache::Find(std::span<const ArgumentView> arguments) const {
  const size_t hash = HashSignature(arguments);
  const std::shared_lock lock(mutex_);
  for (auto [found, end] = entries_.equal_range(hash); found != end; ++found) {
    PlanEntry& entry = *found->second;
    if (!Matches(entry.signature_, arguments)) continue;
    const uint64_t now = budget_.clock_.load(std::memory_order_relaxed);
    if (entry.last_use_.load(std::memory_order_relaxed) != now) {
      entry.last_use_.store(now, std::memory_order_relaxed);
    }
    return found->second;
  }
  return {};
}

absl::StatusOr<RefPtr<PlanEntry>> PlanCache::Insert(std::span<const ArgumentView> arguments) {
  FRIT_ASSIGN_OR_RETURN(Signature signature, MakeSignature(arguments));
  Evicted evicted;  // Freed after the lock is released.
  const std::scoped_lock budget_lock(budget_.mutex_);
  if (RefPtr<PlanEntry> raced = Find(arguments)) return raced;

  auto entry = MakeRef<PlanEntry>(std::move(signature));
  entry->last_use_ = budget_.clock_++;
  {
    const std::scoped_lock lock(mutex_);
    entries_.emplace(HashSignature(arguments), entry);
  }
  if (entries_.size() > kMaxEntries) EvictOldest(std::array{this}, *entry, evicted);
  Charge(*entry, int64_t{sizeof(PlanEntry)} + ByteSize(entry->signature_), evicted);
  return entry;
}

void PlanCache::Complete(PlanEntry& entry, absl::FunctionRef<PlanEntry::Result()> compile) {
  std::call_once(entry.compile_once_, [&] {
    entry.result_ = CatchExceptions(compile);
    entry.done_.store(true, std::memory_order_release);
    Evicted evicted;
    const std::scoped_lock lock(budget_.mutex_);
    if (entry.result_.ok() && entry.charged_bytes_ > 0) {
      Charge(entry, entry.result_->byte_size, evicted);
    }
  });
}

void PlanCache::Charge(PlanEntry& entry, int64_t bytes, Evicted& evicted) {
  entry.charged_bytes_ += bytes;
  budget_.bytes_ += bytes;
  // The newest plan stays even if it alone is too large, or each launch would compile it again.
  while (budget_.bytes_ > budget_.max_bytes_ && EvictOldest(budget_.caches_, entry, evicted)) {
  }
}

bool PlanCache::EvictOldest(std::span<PlanCache* const> caches, const PlanEntry& spared,
                            Evicted& evicted) {
  PlanCache* owner = nullptr;
  Entries::iterator oldest;
  for (PlanCache* cache : caches) {
    for (auto it = cache->entries_.begin(); it != cache->entries_.end(); ++it) {
      if (it->second.get() == &spared) continue;
      if (owner == nullptr || it->second->last_use_ < oldest->second->last_use_) {
        owner = cache;
        oldest = it;
      }
    }
  }
  if (owner == nullptr) return false;
  evicted.push_back(oldest->second);
  owner->budget_.bytes_ -= std::exchange(oldest->second->charged_bytes_, 0);
  const std::scoped_lock lock(owner->mutex_);
  owner->entries_.erase(oldest);
  return true;
}

}  // namespace frit
