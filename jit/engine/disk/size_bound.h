#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "jit/engine/disk/cache_directory.h"

// Keeps a directory within its bound, without a lock and without listing it for each write.
//
// The length of the file "frit.tally" is an estimate of the directory's size in KiB. A writer
// first appends its entry's share, which needs no lock. If that takes the tally over the bound, it
// lists the directory, removes the least recently used entries, and cuts the tally to what it
// found. A writer that dies leaves the tally too high, which only brings that forward.
namespace frit {

// An entry that is larger than the bound is not stored.
absl::Status WriteWithinBound(const CacheDirectory& directory, absl::string_view key,
                              absl::string_view bytes, int64_t max_bytes);

// Whether the file's writer must have died.
bool IsAbandoned(const CacheFile& file);

// Of `files`, those that must go for the rest to fit: the abandoned, and then the least recently
// used.
std::vector<CacheFile> ChooseEvictions(std::vector<CacheFile> files, int64_t max_bytes);

// Has the next writer measure the directory again.
void ForgetTally(const CacheDirectory& directory);

}  // namespace frit
