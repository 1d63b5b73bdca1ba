#include "jit/engine/cache/plan_cache.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"

namespace frit {

void HeldWeights::Add(const std::shared_ptr<const void>& value, int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  values_[value.get()] = {value, bytes};
}

std::vector<std::pair<const void*, int64_t>> HeldWeights::List() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(values_, [](const auto& value) { return value.second.owner.expired(); });
  std::vector<std::pair<const void*, int64_t>> alive;
  alive.reserve(values_.size());
  for (const auto& [address, value] : values_) alive.emplace_back(address, value.bytes);
  return alive;
}

// A plan that holds weights.
struct PlanBudget::Holding {
  PlanCache* cache;
  PlanCache::Entries::iterator position;
  uint64_t last_use;
  bool is_latest;  // Of its cluster.
  std::vector<std::pair<const void*, int64_t>> weights;
};

std::vector<PlanBudget::Holding> PlanBudget::FindHoldings() const {
  std::vector<Holding> holdings;
  for (PlanCache* cache : caches_) {
    uint64_t latest = 0;
    for (const auto& [hash, entry] : cache->entries_)
      latest = std::max(latest, entry->last_use_.load());
    for (auto it = cache->entries_.begin(); it != cache->entries_.end(); ++it) {
      const PlanEntry::Result* result = it->second->result();
      if (result == nullptr || !result->ok() || (*result)->weights == nullptr) continue;
      const uint64_t last_use = it->second->last_use_;
      holdings.push_back({cache, it, last_use, last_use >= latest, (*result)->weights->List()});
    }
  }
  return holdings;
}

void PlanBudget::NoteWeights(int64_t bytes) {
  Evicted evicted;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  weight_bytes_ += bytes;
  if (bytes_ + weight_bytes_ > max_bytes_) EvictForWeights(evicted);
}

void PlanBudget::EvictForWeights(Evicted& evicted) {
  std::vector<Holding> holdings = FindHoldings();
  absl::flat_hash_map<const void*, int> holders;
  absl::flat_hash_set<const void*> needed;
  weight_bytes_ = 0;
  for (const Holding& holding : holdings) {
    for (const auto& [address, size] : holding.weights) {
      if (holders[address]++ == 0) weight_bytes_ += size;
      if (holding.is_latest) needed.insert(address);
    }
  }
  const auto is_needed = [&](const auto& weight) { return needed.contains(weight.first); };
  std::ranges::sort(holdings, {}, &Holding::last_use);
  for (const Holding& holding : holdings) {
    if (bytes_ + weight_bytes_ <= max_bytes_) return;
    if (std::ranges::all_of(holding.weights, is_needed)) continue;
    for (const auto& [address, size] : holding.weights) {
      if (--holders[address] == 0) weight_bytes_ -= size;
    }
    holding.cache->Evict(holding.position, evicted);
  }
}

PlanCache::PlanCache(PlanBudget& budget) : budget_(budget) {
  const std::scoped_lock lock(budget_.mutex_);
  position_ = budget_.caches_.size();
  budget_.caches_.push_back(this);
}

PlanCache::~PlanCache() {
  const std::scoped_lock lock(budget_.mutex_);
  PlanCache* last = budget_.caches_.back();
  last->position_ = position_;
  budget_.caches_[position_] = last;
  budget_.caches_.pop_back();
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
  if (entries_.size() > kMaxEntries) MakeRoom(*entry, evicted);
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

void PlanCache::Forget(const PlanEntry& entry) {
  Evicted evicted;  // Freed after the lock is released.
  const std::scoped_lock lock(budget_.mutex_);
  const auto is_it = [&](const auto& kept) { return kept.second.get() == &entry; };
  const auto position = std::ranges::find_if(entries_, is_it);
  if (position != entries_.end()) Evict(position, evicted);
}

void PlanCache::Charge(PlanEntry& entry, int64_t bytes, Evicted& evicted) {
  entry.charged_bytes_ += bytes;
  budget_.bytes_ += bytes;
  // The newest plan stays even if it alone is too large, or each launch would compile it again.
  while (budget_.bytes_ > budget_.max_bytes_ && EvictOldest(budget_.caches_, entry, evicted)) {
  }
}

// Many go at once, or each new signature would have to look at all the others.
void PlanCache::MakeRoom(const PlanEntry& spared, Evicted& evicted) {
  std::vector<std::pair<uint64_t, Entries::iterator>> uses;
  for (auto it = entries_.begin(); it != entries_.end(); ++it) {
    if (it->second.get() != &spared) uses.emplace_back(it->second->last_use_, it);
  }
  const auto kept = uses.begin() + (kMaxEntries / 32);
  std::ranges::nth_element(uses, kept, {}, [](const auto& use) { return use.first; });
  for (const auto& [last_use, position] : std::span(uses.begin(), kept)) Evict(position, evicted);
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
  owner->Evict(oldest, evicted);
  return true;
}

void PlanCache::Evict(Entries::iterator position, Evicted& evicted) {
  evicted.push_back(position->second);
  budget_.bytes_ -= std::exchange(position->second->charged_bytes_, 0);
  const std::scoped_lock lock(mutex_);
  entries_.erase(position);
}

}  // namespace frit
