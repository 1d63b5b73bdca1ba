#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jit/engine/entries/entry.h"
#include "jit/engine/options/flags.h"

namespace frit {

// A kernel that no local level has.
struct RemoteQuery {
  std::string source;
  std::vector<std::string> keys;  // The source's, and then any that would do as well.
  std::optional<CacheEntry> found;
};

// The remote cache and the compile service as a run sees them: they can only help. Whatever goes
// wrong leaves kernels unfound, after a bounded wait and with one warning. Thread-safe.
class Remotes {
 public:
  explicit Remotes(RemoteFlags flags) : flags_(std::move(flags)) {}

  bool is_on() const { return !flags_.cache_url.empty() || !flags_.service_url.empty(); }
  bool publishes() const { return !flags_.cache_url.empty() && !flags_.signing_key.empty(); }

  // Asks the cache, and then the service for the rest, once each. It takes only entries that a
  // trusted key signed for the key that was asked for.
  void Find(std::span<RemoteQuery> queries) const;
  // Returns at once.
  void Publish(std::vector<CacheEntry> entries) const;

 private:
  void AskCache(std::span<RemoteQuery> queries) const;
  void AskService(std::span<RemoteQuery> queries) const;

  const RemoteFlags flags_;
};

}  // namespace frit
