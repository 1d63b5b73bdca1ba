#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace frit {

// What a container allows its processes, which the machine's own counts do not show.
struct CgroupLimits {
  int cpus = std::numeric_limits<int>::max();  // The quota, rounded up.
  int64_t memory_bytes = std::numeric_limits<int64_t>::max();
};

// The tightest limits of this process's groups and their ancestors, in either version of cgroups.
// `root` stands for the root of the file system.
CgroupLimits ReadCgroupLimits(const std::string& root);

// Read once.
const CgroupLimits& OwnCgroupLimits();

}  // namespace frit
