#pragma once

#include <string>
#include <vector>

#include "jit/engine/entries/entry.h"

namespace frit::cache_tools {

struct Difference {
  std::string what;  // "shape", "constant", "argument", "graph", "flag", "cpu" or "version".
  std::string detail;
};

// Why the compilation that made `later` could not use the plan `earlier`.
std::vector<Difference> FindDifferences(const CacheEntry& earlier, const CacheEntry& later);

}  // namespace frit::cache_tools
