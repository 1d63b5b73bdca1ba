#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/string_view.h"
#include "jit/engine/disk/usage_log.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/options/flags.h"

namespace frit {

// The cache directory as a run sees it: it can only help. Whatever goes wrong is a miss or a lost
// write, with one warning for each directory. Thread-safe.
class DiskCache {
 public:
  explicit DiskCache(CacheFlags flags) : flags_(std::move(flags)) {}
  // Waits for its writes.
  ~DiskCache();

  bool is_on() const { return !flags_.directory.empty(); }
  bool is_writable() const { return is_on() && !flags_.read_only; }

  std::optional<CacheEntry> Find(absl::string_view key) const;

  // These return at once. `make` is called later, on another thread.
  void Save(std::function<CacheEntry()> make) const;
  void Save(CacheEntry entry) const;
  void Record(const CacheUsage& usage) const;

 private:
  const CacheFlags flags_;
};

}  // namespace frit
