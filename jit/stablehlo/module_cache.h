#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "jit/stablehlo/stablehlo_module.h"

namespace frit {

// Compiled modules by their callers' keys, within --memory_cache_max_bytes. XLA does not say when
// it has done with a launch node, so those that ran least lately go. Thread-safe.
class ModuleCache {
 public:
  explicit ModuleCache(const std::shared_ptr<Engine>& engine)
      : max_bytes_(engine->flags().memory_cache_max_bytes) {}

  // Null if it has none.
  std::shared_ptr<StablehloModule> Find(absl::string_view key);
  // The newest stays, however large it is.
  void Insert(absl::string_view key, std::shared_ptr<StablehloModule> module);

 private:
  using Entries = std::list<std::pair<std::string, std::shared_ptr<StablehloModule>>>;

  const int64_t max_bytes_;
  std::mutex mutex_;
  Entries entries_;  // The latest first.
  absl::flat_hash_map<absl::string_view, Entries::iterator> by_key_;
  int64_t bytes_ = 0;
};

}  // namespace frit
