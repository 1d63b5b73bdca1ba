#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/disk/usage_log.h"
#include "jit/engine/entries/entry.h"

namespace frit {

struct ListedEntry {
  EntryLabel label;      // Has only the key if there is a problem.
  absl::Status problem;  // As from DecodeLabel.
  std::string path;
  int64_t bytes = 0;
  int64_t last_use_ns = 0;
};

// A level of the cache, as its tools see it.
class EntryStore {
 public:
  virtual ~EntryStore() = default;

  virtual std::string location() const = 0;
  virtual int64_t max_bytes() const = 0;  // Zero if there is no bound.
  virtual absl::StatusOr<CacheUsage> usage() const = 0;

  // Those whose key starts with `prefix`, in no order.
  virtual absl::StatusOr<std::vector<ListedEntry>> List(absl::string_view prefix) const = 0;
  // Fails for whatever a run would not use. It does not count as a use.
  virtual absl::StatusOr<CacheEntry> Read(const std::string& key) const = 0;
  virtual absl::Status Remove(const std::string& key) const = 0;
};

}  // namespace frit
