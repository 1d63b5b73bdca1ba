#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "jit/cache_tools/request.h"
#include "jit/engine/disk/entry_store.h"

namespace frit {

// A directory that does not exist is empty.
absl::StatusOr<std::unique_ptr<EntryStore>> OpenDirectoryStore(const CacheFlags& flags);

bool Passes(const ListedEntry& entry, const EntryFilter& filter);
absl::StatusOr<std::vector<ListedEntry>> Select(const EntryStore& store, const EntryFilter& filter,
                                                absl::string_view prefix = "");
// The one entry whose key starts with `prefix`.
absl::StatusOr<ListedEntry> ResolveKey(const EntryStore& store, absl::string_view prefix);

}  // namespace frit
