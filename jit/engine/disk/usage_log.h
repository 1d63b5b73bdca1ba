#pragma once

#include <cstdint>

#include "jit/engine/disk/cache_directory.h"

// What a directory has done for all the processes that use it. Each appends a line of numbers to
// "frit.usage", and whoever finds the file long replaces its lines by their sum. A line that is
// appended just then may be lost.
namespace frit {

struct CacheUsage {
  int64_t plan_hits = 0;
  int64_t plan_misses = 0;
  int64_t kernel_hits = 0;
  int64_t kernel_misses = 0;
  int64_t saved_ns = 0;  // What the entries that were hit had taken to make.

  bool operator==(const CacheUsage&) const = default;
};

// Does nothing if the directory cannot be written.
void RecordUsage(const CacheDirectory& directory, const CacheUsage& usage);
CacheUsage ReadUsage(const CacheDirectory& directory);
void ForgetUsage(const CacheDirectory& directory);

}  // namespace frit
