#pragma once

#include <cstdint>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/executable/backend.h"

namespace frit {

class ThreadPool;

// Loaded machine code by key, shared by all plans of all sessions. The least recently used code
// is dropped first, and stays mapped for as long as some plan holds it. Thread-safe.
class KernelCache {
 public:
  using Code = std::shared_ptr<const LoadedKernel>;
  using Result = absl::StatusOr<Code>;

  // A key that the caller has undertaken to produce.
  struct Claim {
    int index;
    absl::string_view key;  // The cache's own copy.
    std::promise<Result> promise;
  };

  // Each takes two or three of the 65,530 mappings that Linux allows a process, whose own
  // allocations would fail once they were gone.
  static constexpr size_t kMostLoaded = 8192;

  static KernelCache& Process();

  // The code for each key. `produce(i)` is called for the keys that the cache lacks and no other
  // thread is producing, once each, and side by side if there is a `pool`. Failures are not kept.
  // `foresee` first hears all of those i, so that it can fetch them together. Afterwards the cache
  // holds at most `max_bytes`, and kMostLoaded kernels.
  absl::StatusOr<std::vector<Code>> GetOrProduce(
      std::span<const std::string> keys, absl::FunctionRef<absl::StatusOr<Code>(int)> produce,
      ThreadPool* pool, int64_t max_bytes,
      absl::FunctionRef<void(std::span<const int>)> foresee = [](std::span<const int>) {});

  // The steps of that, for a caller that produces on other threads. Reserve gives each key's
  // result, and adds a claim for each that nobody has or is producing. Each claim must be settled
  // once.
  std::vector<std::shared_future<Result>> Reserve(std::span<const std::string> keys,
                                                  std::vector<Claim>& claims);
  void Settle(Claim& claim, Result result);
  void Trim(int64_t max_bytes, size_t max_entries = SIZE_MAX);

  int64_t byte_size() const;

 private:
  struct Entry {
    std::string key;
    std::shared_future<Result> result;
    int64_t bytes = 0;  // Zero until it is produced.
  };
  using Position = std::list<Entry>::iterator;

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  // Least recently used first.
  absl::flat_hash_map<absl::string_view, Position> by_key_;
  int64_t bytes_ = 0;
};

}  // namespace frit
