#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/disk/entry_store.h"
#include "jit/engine/options/flags.h"

// The signed entries on the Redis server that `flags.cache_url` names.
namespace frit {

// For each key, what is stored under it, unchecked. It takes one round trip.
absl::StatusOr<std::vector<std::optional<std::string>>> GetFromRemoteCache(
    const RemoteFlags& flags, std::span<const std::string> keys);
// Signs them with the flags' key.
absl::Status PutInRemoteCache(const RemoteFlags& flags, std::span<const CacheEntry> entries);
absl::Status RecordRemoteUsage(const RemoteFlags& flags, const CacheUsage& usage);

std::unique_ptr<EntryStore> OpenRemoteStore(const RemoteFlags& flags);

}  // namespace frit
