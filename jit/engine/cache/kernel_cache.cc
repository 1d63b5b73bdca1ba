#include "jit/engine/cache/kernel_cache.h"

#include <algorithm>

#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit {

KernelCache& KernelCache::Process() {
  static auto* const kCache = new KernelCache;  // Sessions may outlive static destructors.
  return *kCache;
}

absl::StatusOr<std::vector<KernelCache::Code>> KernelCache::GetOrProduce(
    std::span<const std::string> keys, absl::FunctionRef<Result(int)> produce, ThreadPool* pool,
    int64_t max_bytes, absl::FunctionRef<void(std::span<const int>)> foresee) {
  std::vector<Claim> claims;
  const std::vector<std::shared_future<Result>> results = Reserve(keys, claims);
  CatchExceptions([&] {
    std::vector<int> missing(claims.size());
    std::ranges::transform(claims, missing.begin(), &Claim::index);
    foresee(missing);
    return absl::OkStatus();
  }).IgnoreError();  // The claims must be settled all the same.

  // Every thread produces its own claims before it waits for others', so none waits for ever.
  const auto fulfil = [&](int64_t i) {
    Settle(claims[i], CatchExceptions([&] { return produce(claims[i].index); }));
  };
  if (pool != nullptr) {
    pool->ParallelFor(std::ssize(claims), fulfil);
  } else {
    for (int i = 0; i < std::ssize(claims); ++i) fulfil(i);
  }
  Trim(max_bytes, kMostLoaded);

  std::vector<Code> code;
  for (const std::shared_future<Result>& result : results) {
    FRIT_ASSIGN_OR_RETURN(code.emplace_back(), result.get());
  }
  return code;
}

std::vector<std::shared_future<KernelCache::Result>> KernelCache::Reserve(
    std::span<const std::string> keys, std::vector<Claim>& claims) {
  std::vector<std::shared_future<Result>> results;
  results.reserve(keys.size());
  const std::scoped_lock lock(mutex_);
  for (int i = 0; i < std::ssize(keys); ++i) {
    if (const auto found = by_key_.find(keys[i]); found != by_key_.end()) {
      entries_.splice(entries_.end(), entries_, found->second);
    } else {
      std::promise<Result> promise;
      const auto position = entries_.insert(entries_.end(), {keys[i], promise.get_future()});
      by_key_.emplace(position->key, position);
      claims.push_back({i, position->key, std::move(promise)});
    }
    results.push_back(entries_.back().result);
  }
  return results;
}

int64_t KernelCache::byte_size() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

void KernelCache::Settle(Claim& claim, Result result) {
  const std::scoped_lock lock(mutex_);
  const Position position = by_key_.at(claim.key);
  Entry& entry = *position;
  if (result.ok()) {
    entry.bytes = int64_t{sizeof(Entry)} + std::ssize(entry.key) + (*result)->byte_size();
    bytes_ += entry.bytes;
  } else {
    by_key_.erase(entry.key);
    entries_.erase(position);
  }
  claim.promise.set_value(std::move(result));
}

void KernelCache::Trim(int64_t max_bytes, size_t max_entries) {
  std::list<Entry> dropped;  // Unmapped after the lock is released.
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin();
       next != entries_.end() && (bytes_ > max_bytes || entries_.size() > max_entries);) {
    const auto position = next++;
    if (position->bytes == 0) continue;
    bytes_ -= position->bytes;
    by_key_.erase(position->key);
    dropped.splice(dropped.end(), entries_, position);
  }
}

}  // namespace frit
