#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/executable/executable.h"
#include "codegen/ir/signature.h"
#include "runtime/program/ref_ptr.h"

namespace frit {

// The prepared values, such as packed weights, that a plan holds and may share. Thread-safe.
class HeldWeights {
 public:
  void Add(const std::shared_ptr<const void>& value, int64_t bytes);
  // The address and size of each that is still alive.
  std::vector<std::pair<const void*, int64_t>> List();

 private:
  struct Value {
    std::weak_ptr<const void> owner;
    int64_t bytes;
  };

  std::mutex mutex_;
  std::unordered_map<const void*, Value> values_;
};

// A cluster compiled for one signature.
struct CompiledCluster {
  std::unique_ptr<Executable> executable;
  // As in Boundary.
  std::vector<int> parameter_arguments;
  std::vector<int> updated_arguments;
  int64_t byte_size = 0;                 // What it is charged for, weights apart.
  std::shared_ptr<HeldWeights> weights;  // May be null.
};

// A signature that a cluster has seen, and what came of compiling for it. Thread-safe.
class PlanEntry final : public RefCounted {
 public:
  using Result = absl::StatusOr<CompiledCluster>;

  explicit PlanEntry(Signature signature) : signature_(std::move(signature)) {}

  const Signature& signature() const { return signature_; }
  // Null until a compilation has ended.
  const Result* result() const {
    return done_.load(std::memory_order_acquire) ? &result_ : nullptr;
  }
  // Counts a launch that found no result, and returns how many there have been.
  int CountMiss() { return misses_.fetch_add(1, std::memory_order_relaxed) + 1; }

 private:
  friend class PlanCache;
  friend class PlanBudget;

  const Signature signature_;
  std::once_flag compile_once_;
  Result result_;
  std::atomic<bool> done_{false};
  std::atomic<int> misses_{0};
  std::atomic<uint64_t> last_use_{0};
  int64_t charged_bytes_ = 0;  // Zero once it is evicted. Guarded by PlanBudget's mutex.
};

class PlanCache;

// The memory that the plan caches of one session share. It must outlive them.
//
// Packed weights count once, however many plans hold them. A plan goes on their account only if it
// holds some that no cluster's latest plan needs, so a model that is larger than the budget still
// packs its weights only once.
class PlanBudget {
 public:
  explicit PlanBudget(int64_t max_bytes) : max_bytes_(max_bytes) {}

  // To be called when a plan has taken on weights of this size.
  void NoteWeights(int64_t bytes);

 private:
  friend class PlanCache;
  using Evicted = std::vector<RefPtr<PlanEntry>>;
  struct Holding;

  // These need the mutex.
  std::vector<Holding> FindHoldings() const;
  void EvictForWeights(Evicted& evicted);

  const int64_t max_bytes_;
  // Ticks at each insertion, so that a hit only has to read it.
  std::atomic<uint64_t> clock_{0};
  mutable std::mutex mutex_;  // Held for every change to any of the caches.
  std::vector<PlanCache*> caches_;
  int64_t bytes_ = 0;         // Of the plans themselves.
  int64_t weight_bytes_ = 0;  // At most. They are only counted exactly when that matters.
};

// One cluster's plans, by signature. When the budget is spent, the least recently used plan of any
// cluster goes; launches that are running it keep it alive. Thread-safe.
class PlanCache {
 public:
  // However small the plans, a cluster that never sees a signature twice keeps no more.
  static constexpr size_t kMaxEntries = 1024;

  explicit PlanCache(PlanBudget& budget);
  ~PlanCache();
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;

  // Null on a miss. Allocates nothing, and takes only this cluster's lock, shared.
  RefPtr<PlanEntry> Find(std::span<const ArgumentView> arguments) const;
  // Threads that insert the same signature get the same entry.
  absl::StatusOr<RefPtr<PlanEntry>> Insert(std::span<const ArgumentView> arguments);
  // Gives the entry its result. Of the threads that ask, one calls `compile` and the rest wait.
  void Complete(PlanEntry& entry, absl::FunctionRef<PlanEntry::Result()> compile);
  // So that its signature is a miss again.
  void Forget(const PlanEntry& entry);

 private:
  friend class PlanBudget;
  using Entries = std::unordered_multimap<size_t, RefPtr<PlanEntry>>;
  using Evicted = PlanBudget::Evicted;

  // These need the budget's mutex.
  void Charge(PlanEntry& entry, int64_t bytes, Evicted& evicted);
  void Evict(Entries::iterator position, Evicted& evicted);
  void MakeRoom(const PlanEntry& spared, Evicted& evicted);
  static bool EvictOldest(std::span<PlanCache* const> caches, const PlanEntry& spared,
                          Evicted& evicted);

  PlanBudget& budget_;
  size_t position_ = 0;  // Among the budget's caches.
  mutable std::shared_mutex mutex_;
  Entries entries_;  // By the hash of the signature.
};

}  // namespace frit
